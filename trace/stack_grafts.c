#include "trace/stack_grafts.h"

#include "trace/stack_path.h"

#define MAX_CACHED (1 << 17)
#define MAX_CALLERS 1024
#define MAX_STACK_NODES (3 << 20) // About 100 MB.

void stack_grafts_free(struct stack_grafts *grafts)
{
	map_free(&grafts->grafts);
	map_free(&grafts->steps);
	for (int i = 0; i < STACK_DETAIL_COUNT; i++)
		map_free(&grafts->in_detail[i]);
	free(grafts->marks);
}

static const struct trace_stack *cache_put(struct map *cache, uint64_t key, const struct trace_stack *stack)
{
	if (cache->count >= MAX_CACHED)
		map_free(cache);
	map_put(cache, key, (void *)stack);
	return stack;
}

static const struct trace_stack *callers_in_detail(struct stack_grafts *grafts, const struct trace_stack *callers,
						   enum stack_detail detail)
{
	if (!callers || detail == STACK_OF_LOCATIONS || !callers->is_inferred)
		return callers;
	const struct trace_stack *stack = map_get(&grafts->in_detail[detail], callers->index);
	if (stack)
		return stack;
	stack = callers_in_detail(grafts, callers->caller, detail);
	const struct trace_location *location = callers->frame->location;
	if (!location || detail == STACK_OF_FUNCTIONS)
		stack = intern_stack_node(grafts->interned, stack, trace_frame_function(callers->frame), true);
	else
		for (size_t i = 0; i < (detail == STACK_OF_INLINES ? location->place_count : 1); i++)
			stack = intern_stack_node(grafts->interned, stack, location->places[i], true);
	return cache_put(&grafts->in_detail[detail], callers->index, stack);
}

// `kind` tells apart the results of different operations on the same nodes.
static uint64_t graft_key(const struct trace_stack *callers, const struct trace_stack *first,
			  const struct trace_stack *last, unsigned kind)
{
	return hash_pair(hash_pair((uintptr_t)callers, kind), (uint64_t)last->index << 32 | first->depth);
}

const struct trace_stack *stack_graft(struct stack_grafts *grafts, const struct trace_stack *callers,
				      const struct trace_stack *first, const struct trace_stack *last,
				      enum stack_detail detail)
{
	uint64_t key = graft_key(callers, first, last, detail);
	const struct trace_stack *stack = map_get(&grafts->grafts, key);
	if (stack || grafts->interned->stack_count >= MAX_STACK_NODES)
		return stack;
	CLEANUP(stack_path_free) struct stack_path path = { 0 };
	stack_path_set(&path, last);
	stack = callers_in_detail(grafts, callers, detail);
	for (size_t i = first->depth - 1; i < path.depth; i++)
		stack = intern_stack(grafts->interned, stack, path.nodes[i]->frame);
	return cache_put(&grafts->grafts, key, stack);
}

static bool *mark_of(struct stack_grafts *grafts, const struct trace_stack *node)
{
	return ARRAY_SLOT(grafts->marks, grafts->mark_capacity, trace_frame_function(node->frame)->index);
}

// The innermost call of that function among the callers, if each function below it is also above it; else NULL.
static const struct trace_stack *repeated_call(struct stack_grafts *grafts, const struct trace_stack *callers,
					       const struct trace_frame *function)
{
	const struct trace_stack *call = callers;
	while (call && trace_frame_function(call->frame) != function)
		call = call->caller;
	if (!call)
		return NULL;
	for (const struct trace_stack *node = call; node; node = node->caller)
		*mark_of(grafts, node) = true;
	const struct trace_stack *below = callers;
	while (below != call && *mark_of(grafts, below))
		below = below->caller;
	for (const struct trace_stack *node = call; node; node = node->caller)
		*mark_of(grafts, node) = false;
	return below == call ? call : NULL;
}

const struct trace_stack *stack_graft_callers(struct stack_grafts *grafts, const struct trace_stack *callers,
					      const struct trace_stack *first, const struct trace_stack *last)
{
	uint64_t key = graft_key(callers, first, last, STACK_DETAIL_COUNT);
	const struct trace_stack *stack = map_get(&grafts->grafts, key);
	if (stack || grafts->interned->stack_count >= MAX_STACK_NODES)
		return stack;
	CLEANUP(stack_path_free) struct stack_path path = { 0 };
	stack_path_set(&path, last);
	stack = callers;
	for (size_t i = first->depth - 1; i < path.depth; i++) {
		const struct trace_frame *frame = path.nodes[i]->frame;
		uint64_t step_key = hash_pair((uintptr_t)stack, frame->index);
		const struct trace_stack *next = map_get(&grafts->steps, step_key);
		if (!next) {
			const struct trace_stack *repeated = repeated_call(grafts, stack, trace_frame_function(frame));
			next = cache_put(
				&grafts->steps, step_key,
				intern_stack_node(grafts->interned, repeated ? repeated->caller : stack, frame, true));
		}
		stack = next;
		if (stack->depth > MAX_CALLERS)
			return NULL;
	}
	return cache_put(&grafts->grafts, key, stack);
}
