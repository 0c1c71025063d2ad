#include "trace/late_events.h"

#include "base/alloc.h"
#include "base/time_units.h"

// Late events come in floods, and those this close in time share an item.
#define RESOLUTION_NS (10 * NS_PER_MS)

void late_events_add(struct late_events *late, uint64_t ordinal, uint64_t time_ns)
{
	while (late->count && late->items[late->count - 1].time_ns > time_ns)
		late->count--;
	if (late->count && time_ns - late->items[late->count - 1].time_ns < RESOLUTION_NS)
		late->items[late->count - 1].ordinal = ordinal;
	else
		*ARRAY_PUSH(late->items, late->count, late->capacity) = (struct late_event){ ordinal, time_ns };
}
