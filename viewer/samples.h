// The samples of every metric, summed by stack, thread and slice of time, so that the page can cut them to any scope.
#pragma once
#include "analysis/analysis.h"
#include "analysis/categories.h"
#include "trace/metric.h"
#include "viewer/stacks.h"

struct sample_cell {
	const struct trace_stack *stack; // These two give way to the node.
	const char *label;
	uint64_t weight; // In each of its slices.
	uint32_t node, thread, samples;
	int32_t opened; // The intervals that begin in it and end in a later slice, less those that end in it so.
	uint16_t slice, slice_count;
	uint8_t category;
};

// One metric under one scope.
struct sample_set {
	struct page_samples *owner;
	struct trace *trace;
	struct metric metric;
	struct metric_findings findings;
	const char *route; // Or NULL.
	struct sample_cell *cells;
	size_t count, capacity, merged_count;
};

// Start with the times. It must not move.
struct page_samples {
	uint64_t from_ns, to_ns;
	uint64_t slice_ns;
	bool is_coarse_in_time;
	bool are_threads_merged; // Each process's first thread then stands for all.
	double least_share;	 // Of the stacks that it keeps, or 0 for all.
	struct sample_set **sets;
	size_t set_count, set_capacity;
	struct page_stacks stacks;
	struct categorizer categorizer;
};

// With one slice, for a page without a timeline, or with a few hundred.
void page_samples_init(struct page_samples *samples, uint64_t from_ns, uint64_t to_ns, bool has_slices);
// The route is borrowed.
void page_samples_listen(struct page_samples *samples, struct trace_scan *scan, const struct metric *metric,
			 const char *route);
// After all scans. The roots are the processes. With counterparts, the two sets are their sides, and as in `diff` all
// processes are one.
void page_samples_finish(struct page_samples *samples, const struct counterparts *counterparts);
// Makes the slices longer, or else merges threads, or else the rarest stacks. False if that is no longer possible.
bool page_samples_coarsen(struct page_samples *samples);
void page_samples_write(const struct page_samples *samples, struct json *json);
// Also serves as a CLEANUP guard.
void page_samples_free(struct page_samples *samples);
