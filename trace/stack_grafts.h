// Internal to the trace model: joins a part of a thread's stack to inferred callers. Callers are kept as stacks of
// STACK_OF_LOCATIONS, from which every other detail follows. Start with { .interned = ... }.
#pragma once
#include "trace/interned.h"

struct stack_grafts {
	struct trace_interned *interned;
	struct map grafts, steps; // Caches.
	struct map in_detail[STACK_DETAIL_COUNT];
	bool *marks; // By a function's index; all false between calls.
	size_t mark_capacity;
};

// Each takes the frames from `first` down to `last`, which is it or a callee of it. `callers` may be NULL. Each returns
// NULL once the trace has too many stacks.

// The frames below those callers, in the detail that the frames have.
const struct trace_stack *stack_graft(struct stack_grafts *grafts, const struct trace_stack *callers,
				      const struct trace_stack *first, const struct trace_stack *last,
				      enum stack_detail detail);
// The callers with the frames as further callers. A recursion is kept only until it brings no new function, so the
// result ends in last's frame and has each function that it would have had. NULL if it is too deep even so.
const struct trace_stack *stack_graft_callers(struct stack_grafts *grafts, const struct trace_stack *callers,
					      const struct trace_stack *first, const struct trace_stack *last);
void stack_grafts_free(struct stack_grafts *grafts);
