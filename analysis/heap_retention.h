// Retained sizes: the bytes that would be freed along with an object, because every way to them leads through it.
#pragma once
#include "trace/heap_graph.h"

// Both arrays are the caller's to free.
struct heap_retention {
	uint64_t *by_type; // An object that another of its type retains counts once.
	uint64_t *by_root; // Of the root's object.
};

// It frees the graph's references, to make room. An object that no root reaches is taken for a root.
struct heap_retention heap_retention_find(struct heap_graph *graph);
