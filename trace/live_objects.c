#include "trace/live_objects.h"

#include "base/sorted.h"
#include "base/text.h"
#include "events/live_events.h"

#define MAX_BYTES (UINT64_C(1) << 44)
#define MAX_TIME_NS (UINT64_C(1) << 60)
#define FEWEST_DEATHS 20 // From which a line's objects are taken to have a lifetime.
#define FEWEST_NEIGHBOURS 16

static int64_t time_before(const struct trace_event *event, uint64_t age_ns)
{
	return (int64_t)MIN(event->time_ns, MAX_TIME_NS) - (int64_t)MIN(age_ns, MAX_TIME_NS);
}

static uint64_t key_of(const struct live_objects *objects, const struct trace_process *process, uint32_t id)
{
	return hash_pair((uint64_t)process->index << 32 | objects->processes[process->index].epoch, id);
}

static const struct trace_frame *place_of(const struct trace_stack *stack)
{
	for (const struct trace_stack *node = stack; node; node = node->caller)
		if (trace_frame_function(node->frame)->is_app_code)
			return node->frame;
	return stack ? stack->frame : NULL;
}

static void see_object(struct live_objects *objects, const struct trace_event *event)
{
	struct live_object_event given;
	if (!live_object_event_parse(event->payload, &given))
		return;
	objects->text.size = 0;
	text_from_utf16(&objects->text, given.type_name);
	const struct trace_stack *lines = trace_detailed_stack_of(objects->trace, event, STACK_OF_LINES);
	struct live_object *object = ARRAY_PUSH(objects->items, objects->count, objects->capacity);
	*object = (struct live_object){
		.allocated_ns = time_before(event, given.age_ns),
		.size = MIN(given.size, MAX_BYTES),
		.bytes = MIN(given.bytes, MAX_BYTES),
		.thread = event->thread,
		.stack = trace_detailed_stack_of(objects->trace, event, objects->detail),
		.place = place_of(lines),
		.type = objects->text.size ? trace_keep_text(objects->trace, buffer_string(&objects->text)) : NULL,
		.first_collection = given.first_collection,
		.epoch = objects->processes[event->thread->process->index].epoch,
		// Until the estimate: that of surviving a first collection.
		.chance = given.examined_count
				  ? (float)MIN(given.survived_count, given.examined_count) / (float)given.examined_count
				  : -1,
		.fate = given.id ? FATE_SURVIVED : FATE_UNEXAMINED,
		.is_tick = given.is_tick,
	};
	object->is_in_scope = trace_scope_has_time(objects->scope, MAX(object->allocated_ns, 0)) &&
			      trace_scope_has_event(objects->scope, objects->trace, event) &&
			      trace_scope_has_stack(objects->scope, lines);
	if (given.id)
		map_put(&objects->numbers, key_of(objects, event->thread->process, given.id), (void *)objects->count);
}

static void see_check(struct live_objects *objects, const struct trace_event *event)
{
	struct live_process *process = &objects->processes[event->thread->process->index];
	struct live_check_event check;
	if (!live_check_event_parse(event->payload, &check))
		return;
	int64_t time_ns = time_before(event, 0), full_ns = time_before(event, check.since_full_ns);
	bool is_broken = !check.sequence || (process->has_checks && check.sequence != process->sequence + 1);
	if (is_broken || !process->has_checks)
		*process = (struct live_process){ .epoch = process->epoch + is_broken, .first_check_ns = time_ns };
	// One collection's events are a nanosecond apart.
	bool continues = process->has_checks && time_ns - process->last_check_ns <= 1;
	process->ends_full = check.since_full_ns &&
			     (!process->has_full || full_ns != process->full_ns || (continues && process->ends_full));
	process->has_checks = true;
	process->has_full = check.since_full_ns;
	process->full_ns = full_ns;
	process->sequence = check.sequence;
	process->collection = check.collection;
	process->last_check_ns = time_ns;
	while (check.freed_ids.left) {
		uint64_t key = key_of(objects, event->thread->process, cursor_u32(&check.freed_ids));
		size_t number = (size_t)map_remove(&objects->numbers, key);
		if (!number)
			continue;
		objects->items[number - 1].fate = process->ends_full ? FATE_FREED_BY_FULL : FATE_FREED;
		objects->items[number - 1].freed_ns = time_ns;
	}
}

static int see_event(void *context, const struct trace_event *event)
{
	struct live_objects *objects = context;
	if (strcmp(event->type->full_name, LIVE_OBJECT_EVENT) == 0)
		see_object(objects, event);
	else
		see_check(objects, event);
	return 0;
}

int live_objects_check_scope(const struct trace_scope *scope, struct error *err)
{
	if (!scope->has_request && !scope->activities.count)
		return 0;
	error_say(err, ERROR_INPUT, -EINVAL, "surviving objects are not tied to requests or activities");
	error_advise(err,
		     "Leave out --route, --trace-id and --activity. --root FUNCTION selects what a handler allocates.");
	return -EINVAL;
}

void live_objects_listen(struct live_objects *objects, struct trace *trace, const struct trace_scope *scope,
			 enum stack_detail detail, struct trace_listener *listener)
{
	const struct trace_contents *contents = trace_contents(trace);
	*objects =
		(struct live_objects){ .processes = xcalloc(contents->process_count + 1, sizeof(struct live_process)),
				       .trace = trace,
				       .scope = scope,
				       .detail = detail,
				       .types = xcalloc(contents->type_count + 1, sizeof(bool)) };
	for (size_t i = 0; i < contents->type_count; i++)
		objects->types[i] = strcmp(contents->types[i]->full_name, LIVE_OBJECT_EVENT) == 0 ||
				    strcmp(contents->types[i]->full_name, LIVE_CHECK_EVENT) == 0;
	*listener = (struct trace_listener){ see_event,
					     objects,
					     .types = objects->types,
					     .takes_all_times = true,
					     .takes_all_threads = true,
					     .takes_file_order = true,
					     .end = live_objects_estimate };
}

static int compare_sites(const struct live_object *a, const struct live_object *b)
{
	int64_t a_place = a->place ? (int64_t)a->place->index : -1, b_place = b->place ? (int64_t)b->place->index : -1;
	uint32_t a_process = a->thread->process->index, b_process = b->thread->process->index;
	return (a_process > b_process) - (a_process < b_process)
		       ?: (a_place > b_place) - (a_place < b_place)
		       ?: a->type == b->type ? 0 : strcmp(a->type ?: "", b->type ?: "");
}

static int compare_objects(const void *left, const void *right)
{
	const struct live_object *a = left, *b = right;
	return compare_sites(a, b) ?: (a->allocated_ns > b->allocated_ns) - (a->allocated_ns < b->allocated_ns);
}

// An object on which the last full collection has a verdict. A cache turns over as it is used, so the clock of a site
// is the count of its survivors.
struct verdict {
	uint64_t turn;
	uint64_t alive_before; // Of the verdicts.
};

// The share that was alive, of those around that turn. One more verdict follows `count`, for its alive_before.
static float alive_share(const struct verdict *verdicts, size_t count, double turn)
{
	size_t at = COUNT_BELOW(verdicts, count, turn, turn > 0 ? (uint64_t)turn : 0);
	size_t width = MAX(MIN(count, verdicts[count].alive_before) / 4, FEWEST_NEIGHBOURS);
	size_t first = MIN(at - MIN(at, width / 2), count - width);
	return (float)(verdicts[first + width].alive_before - verdicts[first].alive_before) / (float)width;
}

static void estimate_site(const struct live_objects *objects, struct live_object *site, size_t count)
{
	const struct live_process *process = &objects->processes[site->thread->process->index];
	CLEANUP(freep) struct verdict *verdicts = xcalloc(count + 1, sizeof(*verdicts));
	CLEANUP(freep) double *turns = xcalloc(count + 1, sizeof(*turns));
	size_t verdict_count = 0;
	double turns_since_full = 0;
	float first_chance = -1; // A recompiled method has new addresses, of which the recorder knows nothing yet.
	for (size_t i = 0; i < count; i++) {
		struct live_object *object = &site[i];
		if (object->epoch != process->epoch && object->fate == FATE_SURVIVED)
			object->fate = FATE_FORGOTTEN;
		first_chance = object->chance >= 0 ? object->chance : first_chance;
		object->chance = object->fate == FATE_UNEXAMINED ? first_chance : object->fate == FATE_SURVIVED;
		turns[i + 1] = turns[i] + (object->fate == FATE_UNEXAMINED ? MAX(first_chance, 0) : 1);
		if (!process->has_full || object->epoch != process->epoch)
			continue;
		bool is_earlier = object->allocated_ns <= process->full_ns;
		bool was_alive = is_earlier && (object->fate == FATE_SURVIVED ||
						(object->fate == FATE_FREED && object->freed_ns > process->full_ns));
		turns_since_full += is_earlier ? 0 : turns[i + 1] - turns[i];
		if (was_alive || object->fate == FATE_FREED_BY_FULL) {
			verdicts[verdict_count++].turn = turns[i];
			verdicts[verdict_count].alive_before = verdicts[verdict_count - 1].alive_before + was_alive;
		}
	}
	if (verdict_count - verdicts[verdict_count].alive_before < FEWEST_DEATHS)
		return;
	// Each fares as those did that were then as old as it is now.
	for (size_t i = 0; i < count; i++) {
		float now = alive_share(verdicts, verdict_count, turns[i] - turns_since_full);
		float then = live_object_is_confirmed(objects, &site[i])
				     ? alive_share(verdicts, verdict_count, turns[i])
				     : 1;
		site[i].chance *= site[i].chance > 0 && now < then ? now / then : 1;
	}
}

void live_objects_estimate(void *live_objects)
{
	struct live_objects *objects = live_objects;
	map_free(&objects->numbers);
	if (objects->count)
		qsort(objects->items, objects->count, sizeof(*objects->items), compare_objects);
	for (size_t first = 0, end; first < objects->count; first = end) {
		for (end = first + 1;
		     end < objects->count && compare_sites(&objects->items[first], &objects->items[end]) == 0;)
			end++;
		estimate_site(objects, objects->items + first, end - first);
	}
}

uint32_t live_object_age(const struct live_objects *objects, const struct live_object *object)
{
	uint32_t last = objects->processes[object->thread->process->index].collection;
	return object->first_collection && last >= object->first_collection ? last - object->first_collection + 1 : 0;
}

bool live_object_is_confirmed(const struct live_objects *objects, const struct live_object *object)
{
	const struct live_process *process = &objects->processes[object->thread->process->index];
	return object->fate == FATE_SURVIVED && process->has_full && object->allocated_ns <= process->full_ns;
}

void live_objects_free(struct live_objects *objects)
{
	free(objects->items);
	free(objects->processes);
	free(objects->types);
	map_free(&objects->numbers);
	buffer_free(&objects->text);
	*objects = (struct live_objects){ 0 };
}
