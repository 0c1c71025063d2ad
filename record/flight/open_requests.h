// The requests and spans whose start has left the ring, and whose end has not. Each dump begins by restating them. A
// zeroed struct is empty.
#pragma once
#include "events/event_description.h"
#include "record/sinks/trace_writer.h"

struct open_requests {
	struct event_descriptions descriptions;
	struct map by_key;
};

// For each event, as it leaves the ring.
void open_requests_pass(struct open_requests *open, const struct event *event);
// Writes their starts and routes as of that time, but for those whose end may have fallen into a gap.
void open_requests_restate(const struct open_requests *open, struct trace_writer *writer, uint64_t time_ns,
			   const struct gaps *gaps);
void open_requests_free(struct open_requests *open);
