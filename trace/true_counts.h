// Sets the events of one kind that a process sent against its own counter of them, to tell how many a pause missed.
#pragma once
#include "trace/sampling.h"

// A zeroed struct is empty. Amounts are events, or bytes for allocations.
struct true_counts {
	struct counted_event *events;
	size_t event_count, event_capacity, summed_count;
	struct counted_interval *intervals;
	size_t interval_count, interval_capacity;
};

void true_counts_add_event(struct true_counts *counts, uint64_t time_ns, double amount);
// A reading of the counter. One that comes out of order is ignored.
void true_counts_add_interval(struct true_counts *counts, uint64_t from_ns, uint64_t until_ns, double amount);
// Sets the scale of each pause, given its stretches. Where the counter has no reading, the count follows `cpu`, whose
// intervals have the process's share of CPU time. Returns the share of the pauses' time that the counter covers.
double true_counts_scale(struct true_counts *counts, const struct true_counts *cpu, struct sampling_pause *pauses,
			 size_t pause_count);
void true_counts_forget_before(struct true_counts *counts, uint64_t time_ns);
void true_counts_free(struct true_counts *counts);
