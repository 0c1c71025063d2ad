// The page's one tree of all stacks. A node is a place, which is a function or a line of it, below its caller's node.
//
// Functions are told apart by their titles, so the stacks of two traces can share a tree.
#pragma once
#include "analysis/counterparts.h"
#include "base/map.h"
#include "trace/trace.h"
#include "viewer/page_json.h"

#define ROOT_NODE 0

struct page_function {
	char *title;
	const char *kind;
	uint32_t physical; // The same function where it is not an inferred caller.
};

struct page_place {
	uint32_t function;
	uint32_t file; // From 1; 0 for a whole function.
	uint32_t line, extra_lines;
};

struct page_node {
	uint32_t parent, place; // A parent comes before its children.
	uint32_t stub_above;	// Of a state machine that its own stub has just started: so many nodes up. Else 0.
};

// A zeroed struct is empty. It borrows the traces' paths.
struct page_stacks {
	struct page_function *functions;
	size_t function_count, function_capacity;
	const char **files;
	size_t file_count, file_capacity;
	struct page_place *places;
	size_t place_count, place_capacity;
	struct page_node *nodes; // Node N is at N - 1.
	size_t node_count, node_capacity;
	// In a comparison: what gives functions their titles, and the side whose stacks are being added.
	const struct counterparts *counterparts;
	int side;

	struct map function_numbers, file_numbers, place_numbers, frame_places, children, stack_nodes;
	const struct trace_stack **path;
	size_t path_capacity;
};

// A child that is no code: a process or a thread; or as a label, a type or a kind of wait.
uint32_t page_stacks_add_group(struct page_stacks *stacks, uint32_t parent, const char *title);
uint32_t page_stacks_add_label(struct page_stacks *stacks, uint32_t parent, const char *label);
// The stack may be NULL. Call trace_join_functions first.
uint32_t page_stacks_add(struct page_stacks *stacks, uint32_t parent, const struct trace_stack *stack);
// Keeps the nodes for which `keeps` is true, as it must be for their parents. Each other one becomes a child
// "[rare stacks]" of the nearest that is kept. Returns a new array of each old node's number.
uint32_t *page_stacks_prune(struct page_stacks *stacks, const bool *keeps);
// Adds the members functions, files, places and nodes.
void page_stacks_write(const struct page_stacks *stacks, struct json *json);
// Also serves as a CLEANUP guard.
void page_stacks_free(struct page_stacks *stacks);
