// Tells from a stream whether its buffer in the runtime can have been full.
//
// The runtime never says so. It numbers each thread's events, but sends the numbers only of threads that have had a
// piece of the buffer, so a full buffer can drop events without a trace. And a gap in the numbers looks the same for an
// event that was too large. So the buffer's use is estimated from the events that came through it.
#pragma once
#include <stdbool.h>

#include "base/map.h"

// The events that were received between two times. Those in the buffer at any moment all lie in two such periods.
struct gauge_period {
	uint64_t first_event_ns;
	struct map threads;
	size_t thread_bytes, event_bytes;
};

// Set `size`, and zero the rest.
struct buffer_gauge {
	size_t size;
	struct gauge_period previous, current;
	uint64_t opened_ns;   // When the current period's first event was received,
	uint64_t received_ns; // and its latest.
	uint64_t last_tid;

	// By an estimate that errs high, the buffer was full at some time in this interval. Both are 0 if it never was.
	uint64_t full_from_ns, full_until_ns;
	bool was_likely_full; // By a close estimate too.
};

struct gauged_event {
	uint64_t tid;
	uint64_t time_ns, received_ns;
	size_t size;	// Of its payload and stack.
	bool is_oldest; // No older event is still to come.
};

void buffer_gauge_add(struct buffer_gauge *gauge, const struct gauged_event *event);
// About how much of the process's memory the latest events have taken.
size_t buffer_gauge_recent_bytes(const struct buffer_gauge *gauge);
void buffer_gauge_free(struct buffer_gauge *gauge);
