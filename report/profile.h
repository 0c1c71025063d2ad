// A metric's samples, summed by process, thread, label and function.
// It points into the view, which must outlive it.
#pragma once
#include "base/map.h"
#include "report/metric.h"

struct amount {
	uint64_t weight;
	uint64_t samples;
};

struct profile_label {
	const char *text;
	struct amount amount;
};

// The samples with exactly that stack.
struct profile_stack {
	const struct view_stack *leaf;
	struct amount amount;
};

struct profile_function {
	const struct view_frame *frame;
	struct amount self;
	struct amount total; // A sample counts once, however often the function recurses.
	// Of the samples in which it is the innermost managed frame that is not of System.* or Microsoft.*.
	struct amount application;
	// Whether all its weight is that of one other function that it calls.
	bool passes_through;
	const struct view_frame *first_callee;
};

// Start with a zeroed struct.
struct profile {
	struct amount all;
	struct amount without_stack;
	struct amount *processes; // By index.
	struct amount *threads;	  // By index.
	struct map labels;	  // Of struct profile_label.
	struct profile_stack *stacks;
	size_t stack_count, stack_capacity;
	// By a stack's index: its place in `stacks`, plus 1. Most stacks are only the callers of others, and have none.
	uint32_t *places;
	size_t place_count, place_capacity;
	struct profile_function *functions; // By frame index. One that no sample has is all zeros.
	size_t function_count;
};

// Free the profile whatever this returns.
MUST_CHECK int profile_build(struct profile *profile, struct trace_view *view, const struct metric *metric,
			     struct error *err);
void profile_free(struct profile *profile);

static inline void amount_add(struct amount *sum, struct amount more)
{
	sum->weight += more.weight;
	sum->samples += more.samples;
}

// For sorting the heaviest first.
static inline int amount_compare(struct amount a, struct amount b)
{
	if (a.weight != b.weight)
		return a.weight > b.weight ? -1 : 1;
	return (a.samples < b.samples) - (a.samples > b.samples);
}
