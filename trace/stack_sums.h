// Adds up a metric's samples by their stacks. Every report and export of weighted stacks is made from these sums.
#pragma once
#include "trace/metric.h"

static inline void sample_sum_add(struct sample_sum *sum, struct sample_sum more)
{
	sum->weight += more.weight;
	sum->samples += more.samples;
}

static inline struct sample_sum sample_sum_of(const struct trace_sample *sample)
{
	return (struct sample_sum){ sample->weight, !sample->is_continuation };
}

// For sorting the heaviest first.
static inline int sample_sum_compare(struct sample_sum a, struct sample_sum b)
{
	if (a.weight != b.weight)
		return a.weight > b.weight ? -1 : 1;
	return (a.samples < b.samples) - (a.samples > b.samples);
}

// What samples have in common if they share a row, besides their stack.
enum stack_grouping {
	GROUP_BY_STACK,	  // Nothing.
	GROUP_BY_PROCESS, // Their label and process.
	GROUP_BY_THREAD,  // Their label and thread.
	// Their label and thread, with no other sample of that thread between them. Such rows grow with the events, so
	// beyond STACK_SUMS_MAX_ORDERED_ROWS they are merged, and the grouping becomes GROUP_BY_THREAD.
	GROUP_IN_ORDER,
};

#define STACK_SUMS_MAX_ORDERED_ROWS 500000

// The thread and the label are those of its first sample.
struct stack_sum {
	const struct trace_thread *thread;
	const struct trace_stack *stack; // These two may be NULL.
	const char *label;
	struct sample_sum sum;
};

// Start with { .grouping = ... }. Rows are in the order of their first samples.
struct stack_sums {
	enum stack_grouping grouping;
	struct stack_sum *rows;
	size_t count, capacity;
	struct map row_numbers; // A row's index plus 1, by a hash; with GROUP_IN_ORDER, each thread's last row's.
};

// A trace_sample_visitor.
void stack_sums_add(void *stack_sums, const struct trace_sample *sample);
// After the last sample: frees what only adding needs.
void stack_sums_finish(struct stack_sums *sums);
// Also serves as a CLEANUP guard.
void stack_sums_free(struct stack_sums *sums);
