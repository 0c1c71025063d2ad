#include "trace/task_clock.h"

#include "base/alloc.h"
#include "base/sorted.h"
#include "base/time_units.h"

#define POINT_SPACING_NS (20 * NS_PER_MS)
#define MAX_POINTS 1000000

void task_clock_note(struct task_clock *clock, uint32_t id, uint64_t time_ns)
{
	if (id <= task_clock_highest(clock))
		return;
	// The points on both sides of a silence stay.
	if (clock->count > 1 &&
	    (time_ns < clock->points[clock->count - 2].time_ns + POINT_SPACING_NS || clock->count == MAX_POINTS))
		clock->count--;
	time_ns = MAX(time_ns, clock->count ? clock->points[clock->count - 1].time_ns : 0);
	*ARRAY_PUSH(clock->points, clock->count, clock->capacity) = (struct task_clock_point){ id, time_ns };
}

uint64_t task_clock_highest(const struct task_clock *clock)
{
	return clock->count ? clock->points[clock->count - 1].id : 0;
}

uint64_t task_clock_date(const struct task_clock *clock, uint32_t id, uint64_t now_ns)
{
	size_t next = COUNT_BELOW(clock->points, clock->count, id, id);
	if (next == clock->count || !next)
		return next == clock->count ? now_ns : 0;
	struct task_clock_point from = clock->points[next - 1], to = clock->points[next];
	return from.time_ns + (uint64_t)((double)(to.time_ns - from.time_ns) * (id - from.id) / (to.id - from.id));
}

void task_clock_free(struct task_clock *clock)
{
	free(clock->points);
}
