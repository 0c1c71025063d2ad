// A metric's samples, added up: what every format but the timeline is made from.
#pragma once
#include "base/buffer.h"
#include "report/convert/convert.h"

// Samples share a row if they have the same stack and label, and also:
enum sum_grouping {
	GROUP_BY_PROCESS,
	GROUP_BY_THREAD,
	GROUP_IN_ORDER, // the same thread, with no other sample of that thread between them.
};

#define SUMS_MAX_ORDERED_ROWS 500000
// Stands for the stack of a sample that has none.
#define NO_STACK_TEXT "[no stack]"

struct sum {
	const struct view_thread *thread; // With GROUP_BY_PROCESS, any one of the process.
	const struct view_stack *stack;	  // These two may be NULL.
	const char *label;
	uint64_t weight;
	uint64_t count;
};

// A zeroed struct is empty. Rows are in the order of their first samples.
struct sums {
	struct sum *rows;
	size_t count;
	size_t capacity;
};

// Fills empty sums. Returns 1, and leaves them empty, if GROUP_IN_ORDER needs more than SUMS_MAX_ORDERED_ROWS.
MUST_CHECK int sums_collect(struct sums *sums, const struct conversion *conversion, enum sum_grouping grouping,
			    struct error *err);
// Also serves as a CLEANUP guard.
void sums_free(struct sums *sums);

// A stack as an array, root first. A zeroed struct is ready for use.
struct stack_path {
	const struct view_stack **nodes;
	size_t depth;
	size_t capacity;
};

// stack may be NULL.
void stack_path_set(struct stack_path *path, const struct view_stack *stack);
// Also serves as a CLEANUP guard.
void stack_path_free(struct stack_path *path);

// The texts of frames that are not code. Each empties `out` and returns the text in it.
const char *process_frame_text(struct buffer *out, const struct view_process *process); // "name (pid)"
const char *label_frame_text(struct buffer *out, const char *label);			// "[label]"
