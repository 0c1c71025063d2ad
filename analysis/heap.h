// What `heap` shares with the comparison of two snapshots.
#pragma once
#include "analysis/analysis.h"
#include "trace/heap_graph.h"

// ERROR_INPUT, -ENODATA, if the graph has no snapshot. Otherwise it warns of what that lacks, after `side` if that is
// not empty.
MUST_CHECK int heap_check(const struct heap_graph *graph, const char *side, struct result *result, struct error *err);
// Shows the chains of a table's types.
void heap_show_paths(struct result *result, struct result_value *types);
// What `diff` says of two snapshots. The later must have its references.
MUST_CHECK int heap_diff_put(const struct heap_graph *before, const struct heap_graph *after, size_t row_limit,
			     struct percent_parameter fail_above, struct result *result, struct error *err);
