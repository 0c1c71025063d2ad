#include "trace/task_clock.h"

#include "base/sorted.h"
#include "base/time_units.h"
#include "events/task_events.h"

#define POINT_SPACING_NS (20 * NS_PER_MS)
#define MAX_POINTS 1000000

struct task_clock_point {
	uint64_t id, time_ns;
};

struct task_clock {
	struct task_clock_point *points; // Both members rise. There is at least one.
	size_t count, capacity;
};

void task_clocks_learn(struct map *clocks, const struct trace_event *event)
{
	struct task_event task;
	if (!task_event_parse(event->description, event->payload, &task) || task.kind != TASK_CREATED)
		return;
	struct task_clock *clock = map_find_or_add(clocks, event->thread->process->index, sizeof(*clock));
	const struct task_clock_point *last = clock->count ? &clock->points[clock->count - 1] : NULL;
	if (last && (task.task_id <= last->id || event->time_ns < last->time_ns))
		return;
	// The points on both sides of a silence stay.
	if (clock->count > 1 && (event->time_ns < last[-1].time_ns + POINT_SPACING_NS || clock->count == MAX_POINTS))
		clock->count--;
	*ARRAY_PUSH(clock->points, clock->count, clock->capacity) =
		(struct task_clock_point){ task.task_id, event->time_ns };
}

void task_clocks_free(struct map *clocks)
{
	struct task_clock *clock;
	MAP_FOR_EACH(clock, clocks)
		free(clock->points);
	map_free_with_values(clocks);
}

uint64_t task_clock_date(const struct map *clocks, const struct trace_process *process, uint32_t id)
{
	const struct task_clock *clock = map_get(clocks, process->index);
	size_t next = clock ? COUNT_BELOW(clock->points, clock->count, id, id) : 0;
	if (!clock || next == clock->count)
		return UINT64_MAX;
	if (!next)
		return 0;
	struct task_clock_point from = clock->points[next - 1], to = clock->points[next];
	return from.time_ns + (uint64_t)((double)(to.time_ns - from.time_ns) * (id - from.id) / (to.id - from.id));
}
