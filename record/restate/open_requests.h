// The requests and spans that have started and not ended. A zeroed struct is empty.
#pragma once
#include "events/event_description.h"
#include "record/sinks/trace_writer.h"

struct open_requests {
	struct event_descriptions descriptions;
	struct map by_key;
};

// For each event before the trace that is to begin.
void open_requests_pass(struct open_requests *open, const struct event *event);
// Writes their starts and routes as of that time, and forgets those whose end may have fallen into a gap.
void open_requests_restate(struct open_requests *open, struct trace_writer *writer, uint64_t time_ns,
			   const struct gaps *gaps);
void open_requests_free(struct open_requests *open);
