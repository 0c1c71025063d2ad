// The objects of --profile leaks that are still alive. A zeroed struct is empty.
#pragma once
#include "record/sinks/trace_writer.h"

struct kept_objects {
	struct map by_process;
	size_t bytes;
};

// For each event before the trace that is to begin.
void kept_objects_pass(struct kept_objects *kept, const struct event *event);
void kept_objects_restate(struct kept_objects *kept, struct trace_writer *writer, uint64_t time_ns);
void kept_objects_free(struct kept_objects *kept);
