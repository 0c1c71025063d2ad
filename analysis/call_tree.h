// A profile as a tree of calls: a function's callers and theirs, its callees and theirs, or all calls from the roots.
// Each sample takes one way through the tree, so the rows one level below a row add up to it.
#pragma once
#include "analysis/profile.h"

struct call_tree_options {
	const struct trace_frame *function; // The root. NULL for all samples, and then the tree goes down.
	bool goes_up;			    // To the callers.
	size_t max_branches;		    // Of one row. The rest are its others.
	size_t max_levels;
	double least_percent; // Of the root's weight. The direct callers and callees of a function may have less.
};

enum call_row_kind {
	CALL_ROW_FUNCTION,
	CALL_ROW_END,	 // The samples whose stacks go no further.
	CALL_ROW_OTHERS, // The functions that have no rows.
};

struct call_site {
	const struct trace_frame *frame; // It has a line.
	struct sample_sum sum;
};

// A part of the tree's sites, the heaviest first.
struct call_sites {
	size_t first, count;
};

struct call_row {
	enum call_row_kind kind;
	unsigned level; // 0 for the root.
	const struct trace_frame *function;
	struct sample_sum sum;
	struct sample_sum ends;		// The part whose stacks go no further. Going down, that is its own weight.
	uint64_t inferred_weight;	// The part in which the function was an async caller, and not on the stack.
	size_t branch_count;		// The functions that have rows below it; of others, those that have none.
	struct call_sites lines;	// In its function. Of an end, in that of the row above.
	struct call_sites parent_lines; // Going down: those that call it.
};

// The rows are in the order of reading. The root is first, and each row is followed by its end, its branches, the
// heaviest first, and its others. An end that is all of a row has no row, unless that is the root.
struct call_tree {
	bool goes_up;
	struct call_row *rows;
	size_t row_count, row_capacity;
	struct call_site *sites;
	size_t site_count, site_capacity;
};

// A recursion has one row for each function in its cycle, and a run of one module's unnamed functions has one row. If
// the root is in a stack more than once, its callers are the outermost call's, and its callees the innermost call's.
struct call_tree call_tree_build(const struct sample_profile *profile, const struct call_tree_options *options);
// Also serves as a CLEANUP guard.
void call_tree_free(struct call_tree *tree);
