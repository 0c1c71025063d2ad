// Internal to the trace model: copies of events, given back oldest first. Those of one time keep the file's order.
// A zeroed struct is empty.
#pragma once
#include "trace/trace.h"

#define TIME_ORDER_MAX_BYTES (64 << 20)

struct time_order {
	struct held_event **heap;
	size_t count, capacity;
	size_t bytes;
	size_t more_bytes; // It may hold so many beyond TIME_ORDER_MAX_BYTES.
};

// Copies all that lasts only for the call, but the description.
void time_order_hold(struct time_order *order, const struct trace_event *event);
// Removes the oldest event, if it is not after until_ns or if too many bytes are held; else NULL.
// Release it with free().
struct trace_event *time_order_take(struct time_order *order, uint64_t until_ns);
void time_order_free(struct time_order *order);
