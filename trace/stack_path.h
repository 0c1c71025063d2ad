// A stack as an array, root first. A zeroed struct is ready for use.
#pragma once
#include "trace/trace.h"

struct stack_path {
	const struct trace_stack **nodes;
	size_t depth;
	size_t capacity;
};

// stack may be NULL.
static inline void stack_path_set(struct stack_path *path, const struct trace_stack *stack)
{
	path->depth = stack ? stack->depth : 0;
	path->nodes = array_reserve(path->nodes, &path->capacity, path->depth + 1, sizeof(void *));
	for (size_t i = path->depth; stack; stack = stack->caller)
		path->nodes[--i] = stack;
}

// Also serves as a CLEANUP guard.
static inline void stack_path_free(struct stack_path *path)
{
	free(path->nodes);
}
