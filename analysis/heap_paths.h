// Why the objects of each type of a snapshot are alive: the chain of types from a root that leads to most of their
// bytes.
#pragma once
#include "analysis/result.h"
#include "trace/heap_graph.h"

struct heap_path {
	const struct heap_path *parent; // NULL at a root.
	const char *root;		// Its title, or NULL for a step.
	uint32_t type, depth, number;
	uint64_t bytes; // Of the objects at its end.
};

struct heap_paths {
	const struct heap_path **by_type; // NULL for a type of which the graph has no object.
	struct heap_path **all;
	size_t count, capacity;
};

struct heap_paths heap_paths_find(const struct heap_graph *graph);
// Also serves as a CLEANUP guard.
void heap_paths_free(struct heap_paths *paths);
// Adds `path` and `pathBytes` to a type's row, and for text `chain`.
void heap_paths_put(const struct heap_paths *paths, const struct heap_graph *graph, uint32_t type,
		    struct result_value *row);
