#include "events/gc_pauses.h"

#include "base/alloc.h"
#include "nettrace-format/runtime_enumerations.h"
#include "nettrace-format/runtime_events.h"

#define GC_TYPE_BACKGROUND 1
#define GC_TYPE_FOREGROUND 2
// A runtime has a few at once. More mean that their restarts were lost.
#define MAX_OTHER_SUSPENDERS 256
#define MAX_SIZE_BYTES (UINT64_C(1) << 48) // Above any true size, and far from wrapping in a sum.

enum gc_reason {
	REASON_INDUCED = 1,
	REASON_ALLOC_LARGE = 4,
	REASON_OUT_OF_SPACE_LARGE = 6,
	REASON_INDUCED_NOT_FORCED = 7,
	REASON_INDUCED_LOW_MEMORY = 9,
	REASON_INDUCED_COMPACTING = 10,
	REASON_INDUCED_AGGRESSIVE = 17,
};

struct collector {
	uint32_t holes_before;
	bool is_paused;
	uint32_t background_number;
	struct gc_pause pause;
	uint32_t suspender;	     // The key of the thread that began the pause.
	uint64_t suspended_ns;	     // When all threads had stopped; 0 if unknown.
	struct map other_suspenders; // The set of the threads' keys that have yet to restart the runtime.

	bool has_blocking, has_background;
	bool is_first_pause; // Of the background collection.
	struct gc_collection blocking, background;
	bool history_is_background; // The heaps that are reporting their sizes do so for the background collection.
	const void *cause;
};

static void collector_destroy(struct collector *collector)
{
	if (collector)
		map_free(&collector->other_suspenders);
	free(collector);
}

static struct collector *collector_of(struct gc_pauses *pauses, uint64_t process_key)
{
	struct collector *collector = map_get(&pauses->collectors, process_key);
	if (!collector) {
		collector = xcalloc(1, sizeof(*collector));
		map_put(&pauses->collectors, process_key, collector);
	}
	return collector;
}

static void close_collection(const struct gc_pauses *pauses, bool *is_open, const struct gc_collection *collection)
{
	if (*is_open && pauses->visit_collection)
		pauses->visit_collection(pauses->context, collection);
	*is_open = false;
}

static uint64_t elapsed_ns(uint64_t from_ns, uint64_t to_ns)
{
	return to_ns - MIN(from_ns, to_ns);
}

static enum gc_step suspend(struct gc_pauses *pauses, struct collector *collector, const struct keyed_event *event)
{
	struct cursor payload = event->payload;
	uint32_t reason = cursor_u32(&payload);
	if (collector->other_suspenders.count >= MAX_OTHER_SUSPENDERS)
		map_free(&collector->other_suspenders);
	if (!suspend_reason_is_gc(reason)) {
		map_put(&collector->other_suspenders, event->thread_key, collector);
		return GC_STEP_NONE;
	}
	map_remove(&collector->other_suspenders, event->thread_key); // If it is there, its restart was lost.
	collector->is_first_pause = false;
	close_collection(pauses, &collector->has_blocking, &collector->blocking);
	if (collector->background.end_ns)
		close_collection(pauses, &collector->has_background, &collector->background);
	collector->is_paused = true;
	collector->suspender = event->thread_key;
	collector->suspended_ns = 0;
	collector->pause = (struct gc_pause){ .start_ns = event->time_ns,
					      .number = collector->background_number,
					      .generation = GC_GENERATIONS - 1 };
	return GC_STEP_PAUSE_BEGINS;
}

static enum gc_step start_collection(struct gc_pauses *pauses, struct collector *collector,
				     const struct keyed_event *event, struct gc_pause *ret)
{
	struct cursor payload = event->payload;
	struct gc_collection started = { event->process_key, .cause = collector->cause };
	collector->pause.number = started.number = cursor_u32(&payload);
	collector->pause.generation = cursor_u32(&payload);
	started.generation = MIN(collector->pause.generation, GC_GENERATIONS - 1);
	started.reason = cursor_u32(&payload);
	uint32_t type = cursor_u32(&payload);
	started.start_ns = collector->is_paused ? collector->pause.start_ns : event->time_ns;

	if (collector->has_blocking || collector->is_first_pause) {
		struct gc_collection *earlier = collector->has_blocking ? &collector->blocking : &collector->background;
		earlier->pause_ns += elapsed_ns(earlier->start_ns, event->time_ns);
		if (!collector->has_blocking && collector->suspended_ns)
			earlier->preparation_ns = elapsed_ns(collector->suspended_ns, event->time_ns);
		started.start_ns = event->time_ns;
		close_collection(pauses, &collector->has_blocking, &collector->blocking);
	}
	if (type == GC_TYPE_BACKGROUND) {
		close_collection(pauses, &collector->has_background, &collector->background);
		started.kind = GC_BACKGROUND;
		collector->background = started;
		collector->background_number = started.number;
		collector->has_background = collector->is_first_pause = true;
	} else {
		started.kind = type == GC_TYPE_FOREGROUND ? GC_FOREGROUND : GC_BLOCKING;
		collector->blocking = started;
		collector->has_blocking = true;
	}
	*ret = collector->pause;
	return GC_STEP_COLLECTION_BEGINS;
}

static enum gc_step restart(struct gc_pauses *pauses, struct collector *collector, const struct keyed_event *event,
			    struct gc_pause *ret)
{
	if (map_remove(&collector->other_suspenders, event->thread_key))
		return GC_STEP_NONE;
	if (collector->has_blocking)
		collector->blocking.pause_ns = elapsed_ns(collector->blocking.start_ns, event->time_ns);
	else if (collector->is_first_pause)
		collector->background.pause_ns += elapsed_ns(collector->background.start_ns, event->time_ns);
	else if (collector->has_background && collector->is_paused)
		collector->background.pause_ns += elapsed_ns(collector->pause.start_ns, event->time_ns);
	if (collector->has_blocking || collector->is_first_pause)
		collector->cause = NULL;
	collector->is_first_pause = false;
	close_collection(pauses, &collector->has_blocking, &collector->blocking);
	if (!collector->is_paused)
		return GC_STEP_UNSEEN_PAUSE_ENDS;
	collector->is_paused = false;
	*ret = collector->pause;
	ret->duration_ns = elapsed_ns(ret->start_ns, event->time_ns);
	return GC_STEP_PAUSE_ENDS;
}

static uint64_t take_size(struct cursor *payload, bool is_32_bit)
{
	uint64_t bytes = is_32_bit ? cursor_u32(payload) : cursor_u64(payload);
	return MIN(bytes, MAX_SIZE_BYTES);
}

static void read_heap_stats(struct gc_collection *collection, struct cursor payload)
{
	collection->promoted_bytes = 0;
	for (size_t part = 0; part < GC_HEAP_PARTS; part++) {
		if (part == GC_PINNED_HEAP) { // Older runtimes have none.
			collection->has_sizes = !payload.overrun;
			// Finalization's size and count; pinned objects, sync blocks and handles; the runtime's id.
			cursor_skip(&payload, 2 * sizeof(uint64_t) + 3 * sizeof(uint32_t) + sizeof(uint16_t));
		}
		collection->after_bytes[part] = take_size(&payload, false);
		collection->promoted_bytes += take_size(&payload, false);
	}
}

// Each heap sends one, in turn. A background collection may send its own before a blocking one has ended its pause.
static void read_heap_history(struct collector *collector, struct cursor payload, bool is_32_bit)
{
	size_t pointer_size = is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
	cursor_skip(&payload, sizeof(uint16_t) + 6 * pointer_size + 5 * sizeof(uint32_t));
	if (cursor_u32(&payload) == 0)
		collector->history_is_background = collector->has_blocking && collector->blocking.heap_count;
	bool is_background = collector->history_is_background || !collector->has_blocking;
	struct gc_collection *collection = is_background ? &collector->background : &collector->blocking;
	cursor_skip(&payload, pointer_size);
	uint32_t count = cursor_u32(&payload);
	struct gc_collection sum = *collection;
	for (size_t part = 0; part < MIN(count, GC_HEAP_PARTS); part++) {
		for (int is_after = 0; is_after <= 1; is_after++) {
			uint64_t bytes = take_size(&payload, is_32_bit), free_bytes = take_size(&payload, is_32_bit);
			free_bytes += take_size(&payload, is_32_bit);
			uint64_t *objects = is_after ? sum.objects_after_bytes : sum.objects_before_bytes;
			objects[part] += bytes - MIN(bytes, free_bytes);
			sum.before_bytes += is_after ? 0 : bytes;
		}
		cursor_skip(&payload, 4 * pointer_size);
	}
	sum.heap_count++;
	if (!payload.overrun)
		*collection = sum;
}

static void add_detail(struct collector *collector, const struct keyed_event *event)
{
	const struct event_schema *schema = &event->description->schema;
	if (schema->id == RUNTIME_GC_SUSPEND_STOP && event->thread_key == collector->suspender)
		collector->suspended_ns = event->time_ns;
	if (!collector->has_blocking && !collector->has_background)
		return;
	struct gc_collection *collection = collector->has_blocking ? &collector->blocking : &collector->background;
	struct cursor payload = event->payload;
	if (schema->id == RUNTIME_GC_STOP && cursor_u32(&payload) == collection->number) {
		collection->end_ns = MAX(event->time_ns, collection->start_ns + 1);
		if (!collector->has_blocking && collector->is_first_pause)
			collection->kind = GC_BLOCKING;
	} else if (schema->id == RUNTIME_GC_HEAP_STATS) {
		read_heap_stats(collection, payload);
	} else if (schema->id == RUNTIME_GC_PER_HEAP_HISTORY) {
		read_heap_history(collector, payload, schema->is_32_bit);
	}
}

enum gc_step gc_pauses_feed(struct gc_pauses *pauses, const struct keyed_event *event, struct gc_pause *ret)
{
	enum event_role role = event->description->role;
	if (!((pauses->visit_collection ? GC_COLLECTION_ROLES : GC_PAUSE_ROLES) & ROLE_BIT(role)))
		return GC_STEP_NONE;
	struct collector *collector = collector_of(pauses, event->process_key);
	if (collector->holes_before != event->holes_before) {
		close_collection(pauses, &collector->has_blocking, &collector->blocking);
		close_collection(pauses, &collector->has_background, &collector->background);
		map_free(&collector->other_suspenders);
		*collector = (struct collector){ event->holes_before, .cause = collector->cause };
	}
	if (role == ROLE_SUSPEND_START)
		return suspend(pauses, collector, event);
	if (role == ROLE_GC_START)
		return start_collection(pauses, collector, event, ret);
	if (role == ROLE_RESTART_STOP)
		return restart(pauses, collector, event, ret);
	add_detail(collector, event);
	return GC_STEP_NONE;
}

void gc_pauses_set_cause(struct gc_pauses *pauses, uint64_t process_key, const void *cause)
{
	collector_of(pauses, process_key)->cause = cause;
}

void gc_pauses_flush(struct gc_pauses *pauses)
{
	struct collector *collector;
	MAP_FOR_EACH(collector, &pauses->collectors) {
		close_collection(pauses, &collector->has_blocking, &collector->blocking);
		close_collection(pauses, &collector->has_background, &collector->background);
	}
}

void gc_pauses_forget_process(struct gc_pauses *pauses, uint64_t process_key)
{
	collector_destroy(map_remove(&pauses->collectors, process_key));
}

void gc_pauses_free(struct gc_pauses *pauses)
{
	struct collector *collector;
	MAP_FOR_EACH(collector, &pauses->collectors)
		collector_destroy(collector);
	map_free(&pauses->collectors);
}

const char *gc_kind_name(enum gc_kind kind)
{
	static const char *const names[] = {
		[GC_BLOCKING] = "blocking", [GC_BACKGROUND] = "background", [GC_FOREGROUND] = "foreground"
	};
	return names[kind];
}

const char *gc_reason_name(uint32_t reason)
{
	return enumeration_name(ENUMERATION_GC_REASON, reason) ?: "Unknown";
}

bool gc_reason_is_induced(uint32_t reason)
{
	return reason == REASON_INDUCED || reason == REASON_INDUCED_NOT_FORCED || reason == REASON_INDUCED_LOW_MEMORY ||
	       reason == REASON_INDUCED_COMPACTING || reason == REASON_INDUCED_AGGRESSIVE;
}

bool gc_reason_is_large_allocation(uint32_t reason)
{
	return reason == REASON_ALLOC_LARGE || reason == REASON_OUT_OF_SPACE_LARGE;
}
