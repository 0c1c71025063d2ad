#include "record/restate/kept_objects.h"

#include "base/memory_budget.h"
#include "events/live_events.h"
#include "events/own_events.h"
#include "record/events/keyed_event.h"

struct process_objects {
	struct map by_id;
	struct event *last_check; // Or NULL.
	uint32_t sequence;
};

static struct event *keep(struct kept_objects *kept, const struct event *event)
{
	thread_ref(event->thread);
	kept->bytes += event_size(event) + stack_hold(stack_ref(event->stack), HOLDER_OBJECTS);
	return xmemdup(event, event_size(event));
}

static void let_go(struct kept_objects *kept, struct event *event)
{
	if (!event)
		return;
	kept->bytes -= event_size(event) + stack_let_go(event->stack, HOLDER_OBJECTS);
	event_release(event);
	free(event);
}

static void forget(struct kept_objects *kept, struct process_objects *process)
{
	struct event *event;
	MAP_FOR_EACH(event, &process->by_id)
		let_go(kept, event);
	map_free(&process->by_id);
	let_go(kept, TAKE(process->last_check));
}

void kept_objects_pass(struct kept_objects *kept, const struct event *event)
{
	if (event->kind == EVENT_PROCESS_END) {
		CLEANUP(freep) struct process_objects *ended = map_remove(&kept->by_process, event_process_key(event));
		if (ended)
			forget(kept, ended);
	}
	const struct event_schema *schema = event->kind == EVENT_DATA && event->thread ? event->type->schema : NULL;
	if (!schema || (schema->id != OWN_LIVE_OBJECT && schema->id != OWN_LIVE_CHECK) ||
	    strcmp(schema->provider, PROVIDER_OWN) != 0)
		return;
	struct process_objects *process =
		map_find_or_add(&kept->by_process, event_process_key(event), sizeof(*process));
	struct cursor payload = cursor_over(event->data, event->payload_size);
	struct live_object_event object;
	struct live_check_event check;
	if (schema->id == OWN_LIVE_OBJECT) {
		if (live_object_event_parse(payload, &object) && object.id &&
		    memory_share_holds(MEMORY_STREAM, kept->bytes))
			let_go(kept, map_put(&process->by_id, object.id, keep(kept, event)));
	} else if (live_check_event_parse(payload, &check)) {
		if (!check.sequence || check.sequence != process->sequence + 1)
			forget(kept, process);
		process->sequence = check.sequence;
		while (check.freed_ids.left)
			let_go(kept, map_remove(&process->by_id, cursor_u32(&check.freed_ids)));
		let_go(kept, process->last_check);
		process->last_check = keep(kept, event);
	}
}

// Both kinds tell times by their distance from the event's own.
static void put_at(struct trace_writer *writer, const struct event *event, uint64_t time_ns)
{
	uint64_t delay_ns = time_ns - MIN(event->time_ns, time_ns);
	struct cursor given = cursor_over(event->data, event->payload_size);
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	struct live_object_event object;
	struct live_check_event check;
	if (event->type->schema->id == OWN_LIVE_OBJECT && live_object_event_parse(given, &object)) {
		object.age_ns += delay_ns;
		live_object_event_put(&payload, &object);
	} else if (live_check_event_parse(given, &check)) {
		check.since_full_ns += check.since_full_ns ? delay_ns : 0;
		check.freed_ids.left = 0;
		live_check_event_put(&payload, &check);
	}
	CLEANUP(freep) struct event *copy = xmemdup(event, event_size(event));
	copy->time_ns = time_ns;
	copy->payload_size = MIN(payload.size, event->payload_size);
	memcpy(copy->data, buffer_string(&payload), copy->payload_size);
	trace_writer_put(writer, copy);
}

void kept_objects_restate(struct kept_objects *kept, struct trace_writer *writer, uint64_t time_ns)
{
	struct map living = { 0 };
	struct process_objects *process;
	const struct event *object;
	MAP_FOR_EACH(process, &kept->by_process) {
		const struct event *any = process->last_check;
		MAP_FOR_EACH(object, &process->by_id)
			any = object;
		if (!any || process_had_ended(any->thread->process, time_ns)) {
			forget(kept, process);
			free(process);
			continue;
		}
		map_put(&living, MAP_KEY(process, &kept->by_process), process);
		if (process->last_check)
			put_at(writer, process->last_check, time_ns);
		MAP_FOR_EACH(object, &process->by_id)
			put_at(writer, object, time_ns);
	}
	map_free(&kept->by_process);
	kept->by_process = living;
}

void kept_objects_free(struct kept_objects *kept)
{
	struct process_objects *process;
	MAP_FOR_EACH(process, &kept->by_process)
		forget(kept, process);
	map_free_with_values(&kept->by_process);
}
