// Internal to the trace model: what the recorder says that a trace lacks.
#pragma once
#include "trace/trace.h"

// Start with a zeroed struct.
struct trace_gaps {
	struct trace_gap *items;
	size_t count, capacity;
	size_t first_of_file; // Those before it are of earlier files.
	bool has_uncounted;   // Also among those that were too many to keep.
};

// For each RecTrace/Gap event, in the first pass.
void trace_gaps_learn(struct trace_gaps *gaps, struct trace *trace, const struct trace_event *event);
// After each file. A gap that goes on from an earlier file stays one.
void trace_gaps_end_file(struct trace_gaps *gaps, const struct recorded_file *file);
// After that pass, once the contents have any warning of damage.
void trace_gaps_complete(struct trace_gaps *gaps, struct trace *trace);
void trace_gaps_free(struct trace_gaps *gaps);
