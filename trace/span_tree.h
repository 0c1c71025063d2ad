// A trace's activities with their names and parents: the spans of ActivitySources, and the pairs of EventSources.
//
// A span's parent is the one that its ParentSpanId names. Failing that, it is the activity within which it started, by
// the runtime's ids; and without ids, the one that encloses it on its thread.
#pragma once
#include "trace/scope.h"

#define SPANS_MAX 750000 // Later ones are only counted.
#define NO_SPAN NO_OWNER

enum __attribute__((packed)) span_ending {
	SPAN_ENDED,
	SPAN_OPEN,	  // It was still running when the trace or its process ended, which is its end_ns.
	SPAN_END_UNKNOWN, // Its stop was lost, or cannot be told from another's. Its end_ns is the latest that it can
			  // be.
};

// Equal texts are one pointer.
struct trace_span {
	uint64_t start_ns, end_ns; // Of its events.
	uint64_t duration_ns;	   // What the app's own tracing has, if the events tell.
	uint64_t id, parent_id;	   // 0 unless it is an ActivitySource's.
	const struct trace_thread *thread;
	const char *source, *name;
	const char *detail; // The first text of an EventSource's start, or a span's error; or NULL.
	const char *value;  // Of the wanted field; NULL if it has none.
	struct activity_path path, related_path;
	uint8_t trace_id[TRACE_ID_SIZE]; // Zeros for none.
	uint32_t parent;		 // An earlier index, or NO_SPAN.
	uint32_t next_on_thread;
	enum span_ending ending;
	bool has_outcome : 1, is_error : 1;
	bool began_before : 1; // A dump or a rotated file restates it.
	bool left_thread : 1;
	bool is_in_scope : 1; // Of the scope's threads and requests.
	bool is_named : 1;    // It has the name of the scope's activity.
	bool is_selected : 1; // The scope has it by its name or an ancestor's, and by its trace id.
	bool shares_id : 1;   // .NET 10 gave its activity id to another that was open.
	bool waits_for_others : 1, runs_siblings : 1; // MSBuild's tasks that have projects built, and targets.
};

// Start with `trace`, and with `field` if the spans are to have values.
struct span_tree {
	struct trace *trace;
	const char *field; // An event's field or a span's tag, in any case.

	struct trace_span *items; // In order of start_ns.
	size_t count, capacity;
	uint64_t left_out_count;
	uint64_t startless_count; // Stops in the scope that no start can explain.
	struct map fields;	  // The names that `field` could be, by their address; a few dozen at most.

	struct activity_spans owners, shared;
	struct thread_cursor *threads; // By index.
};

// Reads the trace twice.
MUST_CHECK int span_tree_build(struct span_tree *tree, const struct trace_scope *scope, struct error *err);
// Also serves as a CLEANUP guard.
void span_tree_free(struct span_tree *tree);

static inline bool trace_span_has_id(const struct trace_span *span)
{
	return !activity_path_is_empty(&span->path);
}

static inline uint64_t trace_span_key(const struct trace_span *span)
{
	return activity_path_key(&span->path, span->thread->process->index);
}

// Without an id, whether it is all that its thread did from its start to its stop.
static inline bool trace_span_is_of_thread(const struct trace_span *span)
{
	return !trace_span_has_id(span) && span->ending == SPAN_ENDED && !span->left_thread;
}

// The innermost span that a CPU sample's thread worked for, or NO_SPAN. Each thread's samples must come in order of
// time. Of several with one id and name it gives the first. If their names differ, it gives their ancestor and sets
// *is_doubtful.
uint32_t span_tree_owner(struct span_tree *tree, const struct trace_event *sample, bool *is_doubtful);
