// A collection first lists the heap's regions with their generations, which tells the objects that it examines. It then
// lists the ranges of addresses that survive, in place or moved. An examined object outside them is dead.
//
// A background collection lists its ranges at its very end, when the room of dead objects may be in use again. So an
// object that it examines is dead too once anything else is seen to arrive at its address. It lists young garbage as
// well, and is believed only about the objects that were old at its start.
//
// It also sweeps the young generations without saying what it finds, and new objects then take the room of dead ones.
// So if a young object of that time seems to survive, it may be another. Such objects are believed as far as the others
// from their stack survive too.
//
// Every doubt is settled against the object: a missing event can hide a leak, but must not make one up.
#include "dotnet/object_follower.h"

#include <xxhash.h>

#include "base/map.h"
#include "base/memory_budget.h"
#include "base/sorted.h"
#include "events/allocation_events.h"
#include "events/own_events.h"
#include "nettrace-format/runtime_events.h"

#define OLDEST_GENERATION 2 // Large and pinned objects have higher numbers, and are collected with it.
#define GC_TYPE_BACKGROUND 1
#define LARGE_OBJECT_SIZE 85000
#define MAX_TYPE_NAME_SIZE 4096

// A stack and a type.
struct object_site {
	uint64_t hash;
	size_t object_count;
	uint32_t examined_count, survived_count; // By their first collection, if there was no doubt.
	uint32_t doubtful_count, seemingly_survived_count, believed_count;
	uint32_t frame_count, name_size;
	uint64_t data[]; // The frames, then the name.
};

struct followed_object {
	uint64_t address;
	uint64_t next_address; // Where the collection that examines it has seen it survive, or 0.
	uint64_t time_ns, size, bytes;
	struct object_site *site;
	uint32_t id; // 0 until it has been given out.
	uint32_t first_collection;
	pid_t tid, inner_tid;
	bool is_tick, is_overwritten;
};

struct followed_objects {
	struct followed_object *items;
	size_t count, capacity;
};

struct heap_region {
	uint64_t start, size;
	unsigned generation;
};

struct followed_collection {
	bool is_open;
	bool has_chosen; // Its regions are complete, and `examined` is filled.
	uint32_t number, generation;
	uint64_t start_ns;
	struct heap_region *regions;
	size_t region_count, region_capacity;
	struct followed_objects examined; // By address.
};

struct object_follower {
	struct follower_output output;
	unsigned pointer_size;
	struct map sites;
	size_t site_bytes, swept_site_bytes, object_count;
	// Only a full collection looks at `old`. All others are `young`, also while their generation is not known.
	struct followed_objects young, old;
	struct followed_collection blocking, background;
	bool has_samples; // AllocationSampled, which makes the ticks redundant.
	uint32_t last_number, last_id, sequence;
	uint64_t full_start_ns;
	uint64_t boundary_ns; // Of the latest start or end of a collection.
	uint64_t lost_until_ns;
	uint64_t swept_ns; // When a background collection last swept the young generations.
	struct buffer payload, freed_ids;
};

struct object_follower *object_follower_create(struct follower_output output, unsigned pointer_size)
{
	struct object_follower *follower = xcalloc(1, sizeof(*follower));
	follower->output = output;
	follower->pointer_size = pointer_size;
	return follower;
}

static void drop_all(struct object_follower *follower)
{
	struct followed_collection *collections[] = { &follower->blocking, &follower->background };
	for (size_t i = 0; i < ARRAY_SIZE(collections); i++) {
		free(collections[i]->regions);
		free(collections[i]->examined.items);
	}
	free(follower->young.items);
	free(follower->old.items);
	map_free_with_values(&follower->sites);
	buffer_free(&follower->payload);
	buffer_free(&follower->freed_ids);
	*follower = (struct object_follower){ follower->output, follower->pointer_size,
					      .has_samples = follower->has_samples };
}

void object_follower_destroy(struct object_follower *follower)
{
	if (follower)
		drop_all(follower);
	free(follower);
}

static bool put_check(struct object_follower *follower, const struct stream_event *cause, struct cursor freed_ids)
{
	struct live_check_event check = { follower->sequence++, follower->last_number,
					  follower->full_start_ns ? cause->time_ns - follower->full_start_ns : 0,
					  freed_ids };
	follower->payload.size = 0;
	live_check_event_put(&follower->payload, &check);
	struct stream_event event = { cause->time_ns, OWN_LIVE_CHECK, cause->tid, cause->inner_tid,
				      .payload = cursor_over(follower->payload.data, follower->payload.size) };
	return follower->output.put(follower->output.context, &event);
}

void object_follower_lose(struct object_follower *follower, uint64_t until_ns)
{
	until_ns = MAX(until_ns, MAX(follower->lost_until_ns, follower->boundary_ns));
	if (follower->object_count)
		follower->output.forgot(follower->output.context);
	bool has_given_objects = follower->last_id;
	drop_all(follower);
	follower->lost_until_ns = until_ns;
	// The loss may have been noticed only after a wrong verdict, so readers must hear of it even if nothing
	// follows.
	if (has_given_objects)
		put_check(follower, &(struct stream_event){ .time_ns = until_ns + MAX_FREED_IDS },
			  cursor_over(NULL, 0));
}

static void add_object(struct followed_objects *objects, const struct followed_object *object)
{
	*ARRAY_PUSH(objects->items, objects->count, objects->capacity) = *object;
}

static void move_objects(struct followed_objects *from, struct followed_objects *to)
{
	for (size_t i = 0; i < from->count; i++)
		add_object(to, &from->items[i]);
	from->count = 0;
}

static void put_object(struct object_follower *follower, const struct followed_object *object, uint64_t time_ns)
{
	const struct object_site *site = object->site;
	follower->payload.size = 0;
	live_object_event_put(
		&follower->payload,
		&(struct live_object_event){ object->id, time_ns - MIN(object->time_ns, time_ns), object->size,
					     object->bytes, object->first_collection, object->is_tick,
					     site->examined_count + site->doubtful_count,
					     site->survived_count + site->believed_count,
					     cursor_over(site->data + site->frame_count, site->name_size) });
	follower->output.put(follower->output.context,
			     &(struct stream_event){ time_ns, OWN_LIVE_OBJECT, object->tid, object->inner_tid,
						     site->data, site->frame_count,
						     cursor_over(follower->payload.data, follower->payload.size) });
}

static size_t site_size(const struct object_site *site)
{
	return sizeof(*site) + site->frame_count * sizeof(uint64_t) + site->name_size;
}

// Drops the sites without objects, if there are enough new ones to make that worth its time.
static void sweep_sites(struct object_follower *follower)
{
	if (follower->site_bytes < follower->swept_site_bytes + memory_share(MEMORY_STREAM) / 8)
		return;
	struct map kept = { 0 };
	struct object_site *site;
	MAP_FOR_EACH(site, &follower->sites) {
		if (site->object_count) {
			map_put(&kept, site->hash, site);
		} else {
			follower->site_bytes -= site_size(site);
			free(site);
		}
	}
	map_free(&follower->sites);
	follower->sites = kept;
	follower->swept_site_bytes = follower->site_bytes;
}

static struct object_site *find_site(struct object_follower *follower, const struct stream_event *event,
				     struct cursor name)
{
	size_t frames_size = event->frame_count * sizeof(uint64_t), name_size = MIN(name.left, MAX_TYPE_NAME_SIZE);
	uint64_t hash = XXH3_64bits_withSeed(event->frames, frames_size, XXH3_64bits(name.pos, name_size));
	struct object_site *site = map_get(&follower->sites, hash);
	if (site)
		return site;
	sweep_sites(follower);
	site = xmalloc(sizeof(*site) + frames_size + name_size);
	*site = (struct object_site){ hash, .frame_count = event->frame_count, .name_size = name_size };
	if (frames_size)
		memcpy(site->data, event->frames, frames_size);
	memcpy(site->data + event->frame_count, name.pos, name_size);
	follower->site_bytes += site_size(site);
	map_put(&follower->sites, hash, site);
	return site;
}

// The index of the first object at or above the address.
static size_t first_from(const struct followed_objects *sorted, uint64_t address)
{
	return COUNT_BELOW(sorted->items, sorted->count, address, address);
}

static void mark_overwritten(const struct followed_objects *sorted, uint64_t start, uint64_t size)
{
	struct followed_object *object = sorted->items;
	for (size_t i = first_from(sorted, start);
	     i < sorted->count && object[i].address - start < size && !object[i].is_overwritten; i++)
		object[i].is_overwritten = true;
}

static int compare_regions(const void *left, const void *right)
{
	const struct heap_region *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start) ?: (a->size > b->size) - (a->size < b->size);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct followed_object *a = left, *b = right;
	return (a->address > b->address) - (a->address < b->address);
}

// An address outside the heap counts as young, so that its object is examined, and found dead.
static unsigned generation_at(const struct followed_collection *collection, uint64_t address)
{
	size_t after = COUNT_UP_TO(collection->regions, collection->region_count, start, address);
	const struct heap_region *region = after ? &collection->regions[after - 1] : NULL;
	return region && address - region->start < region->size ? MIN(region->generation, OLDEST_GENERATION) : 0;
}

static void choose_examined(struct object_follower *follower, struct followed_collection *collection)
{
	if (!collection->is_open || collection->has_chosen)
		return;
	collection->has_chosen = true;
	if (collection->region_count)
		qsort(collection->regions, collection->region_count, sizeof(*collection->regions), compare_regions);
	struct followed_objects *young = &follower->young, *examined = &collection->examined;
	size_t kept = 0;
	for (size_t i = 0; i < young->count; i++) {
		struct followed_object *object = &young->items[i];
		unsigned generation = generation_at(collection, object->address);
		bool is_earlier = object->time_ns <= collection->start_ns;
		if (is_earlier && !object->first_collection)
			object->first_collection = collection->number;
		if (is_earlier && generation == OLDEST_GENERATION)
			add_object(&follower->old, object);
		else if (is_earlier && generation <= collection->generation && collection == &follower->blocking)
			add_object(examined, object);
		else
			young->items[kept++] = *object;
	}
	young->count = kept;
	if (collection->generation >= OLDEST_GENERATION)
		move_objects(&follower->old, examined);
	if (examined->count)
		qsort(examined->items, examined->count, sizeof(*examined->items), compare_addresses);
	if (young->count)
		qsort(young->items, young->count, sizeof(*young->items), compare_addresses);
	// Of two objects in one place, the earlier is dead. The later may have been reported only after the last
	// verdict.
	for (size_t i = 1; i < examined->count; i++) {
		struct followed_object *low = &examined->items[i - 1], *high = &examined->items[i];
		if (high->address - low->address < low->size)
			(low->time_ns < high->time_ns ? low : high)->is_overwritten = true;
	}
}

static void see_allocation(struct object_follower *follower, const struct stream_event *event)
{
	struct allocation_event allocation;
	bool is_tick = event->id == RUNTIME_ALLOCATION_TICK;
	follower->has_samples |= !is_tick;
	if ((is_tick && follower->has_samples) || event->time_ns < follower->boundary_ns ||
	    !allocation_event_parse(event->payload, is_tick, follower->pointer_size, &allocation))
		return;
	choose_examined(follower, &follower->background);
	mark_overwritten(&follower->background.examined, allocation.address, allocation.size);
	// The lists grow by doubling, and an object moves among them.
	if (!memory_share_holds(MEMORY_STREAM,
				follower->site_bytes + 2 * follower->object_count * sizeof(struct followed_object))) {
		follower->output.forgot(follower->output.context);
		return;
	}
	struct object_site *site = find_site(follower, event, allocation.type_name);
	site->object_count++;
	follower->object_count++;
	add_object(&follower->young, &(struct followed_object){ allocation.address, 0, event->time_ns, allocation.size,
								allocation.bytes, site, .tid = event->tid,
								.inner_tid = event->inner_tid, .is_tick = is_tick });
}

static void see_start(struct object_follower *follower, const struct stream_event *event)
{
	struct cursor payload = event->payload;
	uint32_t number = cursor_u32(&payload), generation = cursor_u32(&payload);
	cursor_skip(&payload, sizeof(uint32_t)); // The reason.
	struct followed_collection *collection =
		cursor_u32(&payload) == GC_TYPE_BACKGROUND ? &follower->background : &follower->blocking;
	if (payload.overrun || follower->blocking.is_open ||
	    (generation >= OLDEST_GENERATION && follower->background.is_open) ||
	    (follower->last_number && number != follower->last_number + 1))
		object_follower_lose(follower, event->time_ns - 1);
	choose_examined(follower, &follower->background);
	follower->last_number = number;
	follower->boundary_ns = collection->start_ns = event->time_ns;
	collection->is_open = true;
	collection->has_chosen = false;
	collection->number = number;
	collection->generation = generation;
	collection->region_count = 0;
}

static struct followed_collection *innermost(struct object_follower *follower)
{
	return follower->blocking.is_open ? &follower->blocking : &follower->background;
}

static void see_region(struct object_follower *follower, struct cursor payload)
{
	struct followed_collection *collection = innermost(follower);
	struct heap_region region = { .generation = cursor_u8(&payload) };
	region.start = cursor_uint(&payload, follower->pointer_size);
	uint64_t used = cursor_u64(&payload), reserved = cursor_u64(&payload);
	region.size = MAX(used, reserved);
	if (collection->is_open && !collection->has_chosen && !payload.overrun &&
	    memory_share_holds(MEMORY_STREAM, collection->region_count * sizeof(region)))
		*ARRAY_PUSH(collection->regions, collection->region_count, collection->region_capacity) = region;
}

// The runtime can fall back on a blocking collection after it has announced a background one.
static void make_background_blocking(struct object_follower *follower)
{
	struct followed_collection unused = follower->blocking;
	follower->blocking = follower->background;
	follower->background = unused;
	follower->blocking.has_chosen = false;
}

static void see_ranges(struct object_follower *follower, struct cursor payload, bool have_moved)
{
	if (have_moved && !follower->blocking.is_open)
		make_background_blocking(follower);
	struct followed_collection *collection = innermost(follower);
	choose_examined(follower, collection);
	struct followed_objects *examined = &collection->examined;
	cursor_skip(&payload, sizeof(uint32_t)); // The event's index.
	uint32_t count = cursor_u32(&payload);
	cursor_skip(&payload, sizeof(uint16_t));
	while (count--) {
		uint64_t start = cursor_uint(&payload, follower->pointer_size);
		uint64_t next_start = have_moved ? cursor_uint(&payload, follower->pointer_size) : start;
		uint64_t size = cursor_u64(&payload);
		if (payload.overrun)
			return;
		struct followed_object *object = examined->items;
		// No two ranges overlap, so an object that was seen before ends the work that false ones could cause.
		for (size_t i = first_from(examined, start);
		     i < examined->count && object[i].address - start < size && !object[i].next_address; i++)
			object[i].next_address = object[i].address - start + next_start;
		if (collection != &follower->blocking)
			continue;
		mark_overwritten(&follower->background.examined, next_start, size);
		mark_overwritten(&follower->young, next_start, size);
	}
}

static bool has_survived(const struct followed_object *object)
{
	return object->next_address && !object->is_overwritten;
}

// Counts the objects that are examined for the first time, and decides about the doubtful ones.
static void judge_new_objects(const struct object_follower *follower, const struct followed_collection *collection)
{
	struct followed_object *objects = collection->examined.items;
	uint64_t swept_ns = collection == &follower->blocking ? follower->swept_ns : 0;
	for (size_t i = 0; i < collection->examined.count; i++) {
		struct object_site *site = objects[i].site;
		bool is_doubtful = objects[i].time_ns < swept_ns && objects[i].size < LARGE_OBJECT_SIZE;
		if (objects[i].id)
			continue;
		*(is_doubtful ? &site->doubtful_count : &site->examined_count) += 1;
		*(is_doubtful ? &site->seemingly_survived_count : &site->survived_count) += has_survived(&objects[i]);
	}
	for (size_t i = 0; i < collection->examined.count; i++) {
		struct object_site *site = objects[i].site;
		if (objects[i].id || objects[i].time_ns >= swept_ns || objects[i].size >= LARGE_OBJECT_SIZE ||
		    !has_survived(&objects[i]))
			continue;
		double rate = site->examined_count ? (double)site->survived_count / site->examined_count : 0;
		bool is_believed = 2 * site->seemingly_survived_count > site->doubtful_count + !!site->examined_count ||
				   site->believed_count + 0.5 <= rate * site->doubtful_count;
		site->believed_count += is_believed;
		objects[i].is_overwritten = !is_believed;
	}
}

// A background collection's first pause of its own is the one in which it sweeps.
static void see_suspension(struct object_follower *follower, const struct stream_event *event)
{
	struct cursor payload = event->payload;
	if (cursor_u32(&payload) == SUSPEND_FOR_GC_PREPARATION &&
	    !(follower->background.is_open && follower->swept_ns > follower->background.start_ns))
		follower->swept_ns = event->time_ns;
}

static void see_stop(struct object_follower *follower, const struct stream_event *event)
{
	struct cursor payload = event->payload;
	struct followed_collection *collection = innermost(follower);
	uint32_t number = cursor_u32(&payload);
	if (number == follower->background.number)
		collection = &follower->background;
	if (!collection->is_open || number != collection->number)
		return;
	choose_examined(follower, collection);
	collection->is_open = false;
	if (collection == &follower->blocking)
		follower->boundary_ns = event->time_ns;
	if (collection->generation >= OLDEST_GENERATION)
		follower->full_start_ns = collection->start_ns;
	struct stream_event check = *event;
	if (!follower->sequence) // Readers forget what precedes it.
		put_check(follower, &check, cursor_over(NULL, 0));
	check.time_ns++;
	struct followed_objects *examined = &collection->examined;
	judge_new_objects(follower, collection);
	follower->freed_ids.size = 0;
	for (size_t i = 0; i < examined->count; i++) {
		struct followed_object *object = &examined->items[i];
		if (!has_survived(object)) {
			if (object->id)
				buffer_u32(&follower->freed_ids, object->id);
			object->site->object_count--;
			follower->object_count--;
			continue;
		}
		if (!object->id) {
			object->id = ++follower->last_id;
			put_object(follower, object, check.time_ns);
		}
		object->address = object->next_address;
		object->next_address = 0;
		add_object(&follower->young, object);
	}
	examined->count = 0;
	struct cursor freed = cursor_over(follower->freed_ids.data, follower->freed_ids.size);
	bool is_put;
	do {
		check.time_ns++;
		is_put = put_check(follower, &check,
				   cursor_split(&freed, MIN(freed.left, MAX_FREED_IDS * sizeof(uint32_t))));
	} while (is_put && freed.left);
	if (!is_put)
		object_follower_lose(follower, check.time_ns);
}

void object_follower_feed(struct object_follower *follower, const struct stream_event *event)
{
	if (event->time_ns <= follower->lost_until_ns)
		return;
	if (event->id == RUNTIME_ALLOCATION_TICK || event->id == RUNTIME_ALLOCATION_SAMPLED)
		see_allocation(follower, event);
	else if (event->id == RUNTIME_GC_MARK) // The regions that follow are those at the collection's end.
		choose_examined(follower, innermost(follower));
	else if (event->id == RUNTIME_GC_SUSPEND_START)
		see_suspension(follower, event);
	else if (event->time_ns < follower->boundary_ns)
		object_follower_lose(follower, event->time_ns);
	else if (event->id == RUNTIME_GC_START)
		see_start(follower, event);
	else if (event->id == RUNTIME_GC_STOP)
		see_stop(follower, event);
	else if (event->id == RUNTIME_GC_GENERATION_RANGE)
		see_region(follower, event->payload);
	else if (event->id == RUNTIME_GC_SURVIVING_RANGES || event->id == RUNTIME_GC_MOVED_RANGES)
		see_ranges(follower, event->payload, event->id == RUNTIME_GC_MOVED_RANGES);
}

void object_follower_end(struct object_follower *follower, uint64_t time_ns)
{
	const struct followed_objects *lists[] = { &follower->young, &follower->old, &follower->blocking.examined,
						   &follower->background.examined };
	for (size_t list = 0; list < ARRAY_SIZE(lists); list++)
		for (size_t i = 0; i < lists[list]->count; i++)
			if (!lists[list]->items[i].id)
				put_object(follower, &lists[list]->items[i], time_ns);
}
