// Internal to the trace model: where a file has events that reached rec-trace after later ones were written. The first
// pass notes them, so that a scan knows how long to hold the others back. A zeroed struct is empty.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Both members rise from each item to the next.
struct late_events {
	struct late_event {
		uint64_t ordinal, time_ns;
	} * items;
	size_t count, capacity;
};

// In the file's order.
void late_events_add(struct late_events *late, uint64_t ordinal, uint64_t time_ns);
// UINT64_MAX if there is none.
static inline uint64_t late_events_earliest(const struct late_events *late)
{
	return late->count ? late->items[0].time_ns : UINT64_MAX;
}

// A time that no late event after that ordinal precedes; UINT64_MAX if none follows. *position starts as 0, and serves
// for rising ordinals.
static inline uint64_t late_events_earliest_after(const struct late_events *late, uint64_t ordinal, size_t *position)
{
	while (*position < late->count && late->items[*position].ordinal <= ordinal)
		++*position;
	return *position < late->count ? late->items[*position].time_ns : UINT64_MAX;
}
