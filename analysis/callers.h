// Who calls a function: the tree of its callers, and theirs, heaviest first.
#pragma once
#include "analysis/profile.h"

// A line from which a caller calls.
struct call_site {
	const struct trace_frame *frame;
	struct sample_sum sum;
};

// The rows are the tree in the order of reading: each is followed by its own callers.
struct caller_row {
	const struct trace_frame *frame;
	struct sample_sum sum;
	unsigned level;		       // 1 for a direct caller.
	unsigned forks;		       // How many times the tree has forked on the way to it.
	size_t first_site, site_count; // The heaviest first.
};

// Start with a zeroed struct.
struct callers {
	const struct profile_function *function;
	size_t other_matches; // Functions that the name fits as well, or less well if they are heavier.
	const struct profile_function *heaviest_other;
	struct caller_row *rows;
	size_t row_count, row_capacity;
	struct call_site *sites;
	size_t site_count, site_capacity;
};

// name is a title or "module!function", the end of one with or without parameters, or else a part in any case. Calls
// from within a recursion count for the outermost one. Each row has at most `top` callers, and above the direct
// callers only those with a hundredth of the function's weight. ERROR_INPUT if no sample has such a function.
MUST_CHECK int callers_find(struct callers *callers, const struct sample_profile *profile, const char *name, size_t top,
			    struct error *err);
void callers_free(struct callers *callers);
