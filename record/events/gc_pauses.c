#include "record/events/gc_pauses.h"

#include "base/alloc.h"
#include "base/cursor.h"
#include "nettrace-format/runtime_events.h"

#define OLDEST_GENERATION 2
#define GC_TYPE_BACKGROUND 1

struct collector {
	uint64_t suspended_ns; // 0 while the program runs.
	// A thread that suspends the runtime for another purpose may restart it after the collector has asked for its
	// own turn. The collector's restart cannot be told by its thread: a background collection uses another.
	pid_t other_suspender;
	uint32_t background_number;
	struct gc_pause pause;
};

static struct collector *collector_of(struct gc_pauses *pauses, const struct process *process)
{
	struct collector *collector = map_get(&pauses->processes, process->serial);
	if (!collector) {
		collector = xcalloc(1, sizeof(*collector));
		map_put(&pauses->processes, process->serial, collector);
	}
	return collector;
}

static void suspend(struct collector *collector, const struct event *event)
{
	struct cursor payload = cursor_over(event->data, event->payload_size);
	uint32_t reason = cursor_u32(&payload);
	if (!suspend_reason_is_gc(reason)) {
		collector->other_suspender = event->thread->tid;
		return;
	}
	if (collector->other_suspender == event->thread->tid) // Its restart was lost.
		collector->other_suspender = 0;
	collector->suspended_ns = event->time_ns;
	collector->pause = (struct gc_pause){ .number = collector->background_number, .generation = OLDEST_GENERATION };
}

static void start_collection(struct collector *collector, const struct event *event)
{
	struct cursor payload = cursor_over(event->data, event->payload_size);
	collector->pause.number = cursor_u32(&payload);
	collector->pause.generation = cursor_u32(&payload);
	cursor_u32(&payload); // The reason.
	if (cursor_u32(&payload) == GC_TYPE_BACKGROUND)
		collector->background_number = collector->pause.number;
}

static bool restart(struct collector *collector, const struct event *event, struct gc_pause *ret)
{
	if (collector->other_suspender == event->thread->tid) {
		collector->other_suspender = 0;
		return false;
	}
	if (!collector->suspended_ns)
		return false;
	*ret = collector->pause;
	ret->duration_ns = event->time_ns - collector->suspended_ns;
	collector->suspended_ns = 0;
	return true;
}

bool gc_pauses_feed(struct gc_pauses *pauses, const struct event *event, struct gc_pause *ret)
{
	if (event->kind == EVENT_PROCESS_END)
		free(map_remove(&pauses->processes, event->thread->process->serial));
	if (event->kind != EVENT_DATA || !event->thread)
		return false;
	const struct event_schema *schema = event->type->schema;
	if ((schema->id != RUNTIME_GC_SUSPEND_START && schema->id != RUNTIME_GC_START &&
	     schema->id != RUNTIME_GC_RESTART_STOP) ||
	    strcmp(schema->provider, PROVIDER_RUNTIME) != 0)
		return false;

	struct collector *collector = collector_of(pauses, event->thread->process);
	if (schema->id == RUNTIME_GC_RESTART_STOP)
		return restart(collector, event, ret);
	if (schema->id == RUNTIME_GC_START)
		start_collection(collector, event);
	else
		suspend(collector, event);
	return false;
}

void gc_pauses_free(struct gc_pauses *pauses)
{
	struct collector *collector;
	MAP_FOR_EACH(collector, &pauses->processes)
		free(collector);
	map_free(&pauses->processes);
}
