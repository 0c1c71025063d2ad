// The first snapshot of a heap within a scope: its objects, their references and their roots. It takes 20 bytes for an
// object and 8 for a reference, and less after the scan.
#pragma once
#include "trace/scan.h"

#define NO_OBJECT UINT32_MAX

struct heap_type {
	char *name, *brief; // As C# has them, with namespaces and without. Types of one name are one.
	uint64_t count, bytes;
};

struct heap_object {
	uint64_t size : 40;
	uint64_t type : 24;
};

// In the order in which they explain an object best.
enum heap_root_kind {
	ROOT_STATIC,
	ROOT_STATICS_ARRAY, // It also holds the statics of generic classes, which the runtime does not list.
	ROOT_HANDLE,
	ROOT_STACK,
	ROOT_FINALIZER,
	ROOT_OTHER,
};

struct heap_root {
	uint64_t address; // Of the object.
	uint32_t object;
	enum heap_root_kind kind;
	uint64_t field_address; // These two are a static's.
	const char *field;
	const char *title; // After the scan: "static Cache.entries". Equal titles are one pointer.
};

// Start with a zeroed struct, which must not move until the scan has ended.
struct heap_graph {
	const struct trace_process *process; // NULL if there is no snapshot.
	uint64_t time_ns;
	bool is_whole;
	bool is_cut;		      // The file lacks its end.
	bool has_others;	      // Further snapshots were left out.
	uint64_t object_count, bytes; // Of all that the events have, also after a loss.
	struct heap_type *types;
	size_t type_count, type_capacity, unnamed_count;
	struct heap_root *roots; // By kind.
	size_t root_count, root_capacity;

	// Object i refers to edges[first_edges[i]] up to edges[first_edges[i + 1]], any of which may be NO_OBJECT. The
	// last object stands for the roots, and has no size or type.
	struct heap_object *objects;
	uint32_t *first_edges, *edges;
	size_t count;

	struct heap_reading *reading;
};

// Without `wants_references`, it finds only the types.
void heap_graph_listen(struct heap_graph *graph, struct trace_scan *scan, bool wants_references);
// Also serves as a CLEANUP guard.
void heap_graph_free(struct heap_graph *graph);
