// The figures of a scope's spans, by name or by the value of a field.
#pragma once
#include "analysis/request_stats.h"
#include "trace/span_tree.h"

#define MAX_SPAN_GROUPS 10000 // The spans of any further ones share one group.

struct span_group {
	const char *name;   // The spans' name, or their value.
	const char *source; // NULL if they have several.
	uint64_t count, error_count, open_count;
	uint64_t total_ns, own_ns;
	uint64_t cpu_ns, own_cpu_ns; // With the spans within them, and without.
	bool has_outcomes, lacks_cpu;
	struct duration_spread duration;

	uint64_t *durations;
	size_t duration_capacity;
	uint32_t last_counted;
};

struct span_figures {
	// Of a span that is in a group: its time outside the spans within it that are in one, and outside waits for
	// other projects. Of any other, the same for all spans within it.
	uint64_t own_ns;
	uint64_t cpu_ns;	  // With the spans within it.
	struct span_group *group; // Or NULL.
	uint32_t first_child, next_sibling;
};

// Start with the tree's trace and field.
struct span_stats {
	struct span_tree tree;
	struct span_figures *figures; // By the span's index.
	struct span_group **groups;   // By their own time.
	size_t group_count, group_capacity;
	uint64_t unknown_end_count;
	uint64_t sample_count, cpu_ns, doubtful_cpu_ns; // Of the samples that have a span.
	bool has_cpu;
	const struct trace_scope *scope;
};

// Builds the tree, and adds a listener for CPU samples.
MUST_CHECK int span_stats_listen(struct span_stats *stats, struct trace_scan *scan, struct error *err);
void span_stats_finish(struct span_stats *stats);
void span_stats_free(struct span_stats *stats);

bool span_stats_knows_cpu(const struct span_stats *stats, const struct trace_span *span);
