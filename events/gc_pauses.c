#include "events/gc_pauses.h"

#include "base/alloc.h"
#include "nettrace-format/runtime_events.h"

#define GC_TYPE_BACKGROUND 1
// A runtime has a few at once. More mean that their restarts were lost.
#define MAX_OTHER_SUSPENDERS 256

struct collector {
	bool is_paused;
	uint32_t background_number;
	struct gc_pause pause;
	struct map other_suspenders; // The set of the threads' keys that have yet to restart the runtime.
};

static void collector_destroy(struct collector *collector)
{
	if (collector)
		map_free(&collector->other_suspenders);
	free(collector);
}

static enum gc_step suspend(struct collector *collector, const struct keyed_event *event)
{
	struct cursor payload = event->payload;
	if (!suspend_reason_is_gc(cursor_u32(&payload))) {
		if (collector->other_suspenders.count >= MAX_OTHER_SUSPENDERS)
			map_free(&collector->other_suspenders);
		map_put(&collector->other_suspenders, event->thread_key, collector);
		return GC_STEP_NONE;
	}
	map_remove(&collector->other_suspenders, event->thread_key); // If it is there, its restart was lost.
	collector->is_paused = true;
	collector->pause = (struct gc_pause){ .start_ns = event->time_ns,
					      .number = collector->background_number,
					      .generation = GC_GENERATIONS - 1 };
	return GC_STEP_PAUSE_BEGINS;
}

static enum gc_step start_collection(struct collector *collector, struct cursor payload, struct gc_pause *ret)
{
	collector->pause.number = cursor_u32(&payload);
	collector->pause.generation = cursor_u32(&payload);
	cursor_u32(&payload); // The reason.
	if (cursor_u32(&payload) == GC_TYPE_BACKGROUND)
		collector->background_number = collector->pause.number;
	*ret = collector->pause;
	return GC_STEP_COLLECTION_BEGINS;
}

static enum gc_step restart(struct collector *collector, const struct keyed_event *event, struct gc_pause *ret)
{
	if (map_remove(&collector->other_suspenders, event->thread_key))
		return GC_STEP_NONE;
	if (!collector->is_paused)
		return GC_STEP_UNSEEN_PAUSE_ENDS;
	collector->is_paused = false;
	*ret = collector->pause;
	ret->duration_ns = event->time_ns - MIN(ret->start_ns, event->time_ns);
	return GC_STEP_PAUSE_ENDS;
}

enum gc_step gc_pauses_feed(struct gc_pauses *pauses, const struct keyed_event *event, struct gc_pause *ret)
{
	enum event_role role = event->description->role;
	if (!(GC_PAUSE_ROLES & ROLE_BIT(role)))
		return GC_STEP_NONE;
	struct collector *collector = map_get(&pauses->collectors, event->process_key);
	if (!collector) {
		collector = xcalloc(1, sizeof(*collector));
		map_put(&pauses->collectors, event->process_key, collector);
	}
	if (role == ROLE_SUSPEND_START)
		return suspend(collector, event);
	return role == ROLE_GC_START ? start_collection(collector, event->payload, ret)
				     : restart(collector, event, ret);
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
