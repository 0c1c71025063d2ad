// Internal to the trace model: what the recorder says that a trace lacks.
#pragma once
#include "trace/trace.h"

// Start with a zeroed struct.
struct trace_gaps {
	struct trace_gap *items;
	size_t count, capacity;
	bool has_uncounted; // Also among those that were too many to keep.
};

// For each RecTrace/Gap event, in the first pass.
void trace_gaps_learn(struct trace_gaps *gaps, struct trace *trace, const struct trace_event *event);
// After that pass, once the contents have their roles and any warning of damage. `name` is the file's.
void trace_gaps_complete(const struct trace_gaps *gaps, struct trace *trace, const char *name);
void trace_gaps_free(struct trace_gaps *gaps);
