// The states of .NET processes that one event begins and a later one ends: that the runtime was reached, that a profile
// is paused, and that a thread waits for a lock or a handle. A zeroed struct is empty.
#pragma once
#include "events/event_description.h"
#include "record/sinks/trace_writer.h"

struct open_states {
	struct event_descriptions descriptions;
	struct map by_process;
};

// For each event before the trace that is to begin.
void open_states_pass(struct open_states *open, const struct event *event);
// Writes the events that began them, as of that time.
void open_states_restate(struct open_states *open, struct trace_writer *writer, uint64_t time_ns,
			 const struct gaps *gaps);
void open_states_free(struct open_states *open);
