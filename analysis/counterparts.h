// Which functions of two traces are the same, although processes and builds give them other addresses and numbers.
//
// Functions are the same if their names are, apart from what a compiler numbers. The module counts only where one trace
// has a name in several, so a program may be renamed. Where the numbers may have shifted, all lambdas of a method are
// one function, and so is all of a module's unnamed code.
#pragma once
#include "trace/trace.h"

#define SIDES 2 // Before and after.

struct counterpart {
	const struct trace_frame *frame; // One of those that it stands for, from the later trace if that has any.
	bool is_merged;			 // It stands for several functions of one trace, or for unnamed code.
};

struct counterparts {
	struct counterpart *items;
	size_t count, capacity;
	uint32_t *numbers[SIDES]; // By the index of a function's frame: its item's, or UINT32_MAX.
	size_t frame_counts[SIDES];
};

// `samples` has, by the index of each frame of that trace, the samples that hold the function; those with none are left
// out. Both traces may be one, and then nothing is merged.
struct counterparts counterparts_find(const struct trace *const traces[SIDES], uint64_t *const samples[SIDES]);
// NULL for a function that was left out.
const struct counterpart *counterpart_of(const struct counterparts *counterparts, int side,
					 const struct trace_frame *function);
void counterpart_put_title(struct buffer *out, const struct counterpart *counterpart);
// Also serves as a CLEANUP guard.
void counterparts_free(struct counterparts *counterparts);
