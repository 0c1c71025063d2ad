// A metric's samples in two traces or two scopes, summed side by side by function and by label.
#pragma once
#include "analysis/counterparts.h"
#include "analysis/noise.h"
#include "base/map.h"

enum {
	BEFORE,
	AFTER
};

enum compared_measure {
	MEASURE_SELF,
	MEASURE_APPLICATION, // Of the samples in which it is the innermost frame of the app's own code.
	MEASURE_TOTAL,
	MEASURE_COUNT
};

struct compared_function {
	struct counterpart counterpart;
	struct noisy_sum sums[MEASURE_COUNT][SIDES];
	// Whether it ends a stack or calls several functions, and so is more than a step to one other.
	bool is_notable;
	const struct compared_function *first_callee;
	const void *counted_for;
};

struct compared_label {
	const char *text;
	struct noisy_sum sums[SIDES];
};

struct comparison_side {
	struct trace *trace;
	const struct trace_scope *scope;
	struct noisy_sum all;
	struct map stacks, labels; // Until comparison_finish has summed them.
};

// Start with a zeroed struct. It points into the traces.
struct comparison {
	struct comparison_side sides[SIDES];
	struct counterparts counterparts;
	struct compared_function *functions;
	size_t function_count;
	struct compared_label *labels;
	size_t label_count, label_capacity;
};

// The comparison must not move until the scan has ended.
void comparison_listen(struct comparison *comparison, int side, struct trace_scan *scan, const struct metric *metric);
// After both scans.
void comparison_finish(struct comparison *comparison);
void comparison_free(struct comparison *comparison);
