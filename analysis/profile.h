// A metric's samples, summed by process, thread, label and function. It points into the trace, which must outlive it.
#pragma once
#include "base/map.h"
#include "trace/stack_sums.h"

struct profile_label {
	const char *text;
	struct sample_sum sum;
};

struct profile_function {
	const struct trace_frame *frame;
	struct sample_sum self;
	struct sample_sum total;       // A sample counts once, however often the function recurses.
	struct sample_sum application; // Of the samples in which it is the innermost frame of the app's own code.
	// Whether all its weight is that of one other function that it calls.
	bool passes_through;
	const struct trace_frame *first_callee;
};

// Start with a zeroed struct.
struct sample_profile {
	struct sample_sum all;
	struct sample_sum without_stack;
	struct sample_sum *processes; // By index.
	struct sample_sum *threads;   // By index.
	struct map labels;	      // Of struct profile_label.
	struct stack_sums stacks;
	struct profile_function *functions; // By frame index. One that no sample has is all zeros.
	size_t function_count;
};

// The profile must not move until the scan has ended.
void sample_profile_listen(struct sample_profile *profile, struct trace_scan *scan, const struct metric *metric);
// After the scan: sums by function.
void sample_profile_finish(struct sample_profile *profile, const struct trace *trace);
// Also serves as a CLEANUP guard.
void sample_profile_free(struct sample_profile *profile);
