// The names and layouts of the events that readers have built in, and that traces carry without either: those of the
// runtime's providers and its sampler. Names are TraceEvent's, such as GC/Start and Exception/Start.
#pragma once
#include "base/cursor.h"
#include "nettrace-format/schema.h"

// Of PROVIDER_RUNTIME.
enum runtime_event_id {
	RUNTIME_GC_START = 1,
	RUNTIME_GC_STOP = 2,
	RUNTIME_GC_RESTART_STOP = 3,
	RUNTIME_GC_HEAP_STATS = 4,
	RUNTIME_GC_SUSPEND_STOP = 8,
	RUNTIME_GC_SUSPEND_START = 9,
	RUNTIME_ALLOCATION_TICK = 10,
	RUNTIME_BULK_TYPE = 15,
	RUNTIME_HEAP_ROOTS = 16,
	RUNTIME_HEAP_DEPENDENT_ROOTS = 17,
	RUNTIME_HEAP_NODES = 18,
	RUNTIME_HEAP_EDGES = 19,
	RUNTIME_GC_SURVIVING_RANGES = 21,
	RUNTIME_GC_MOVED_RANGES = 22,
	RUNTIME_GC_GENERATION_RANGE = 23,
	RUNTIME_GC_TRIGGERED = 35,
	RUNTIME_HEAP_STATICS = 38,
	RUNTIME_GC_DYNAMIC = 39,
	RUNTIME_EXCEPTION_START = 80,
	RUNTIME_CONTENTION_START = 81,
	// The rundown has the same ids for a session's start and end.
	RUNTIME_METHOD_LOAD_TERSE = 141, // Without the method's name.
	RUNTIME_METHOD_LOAD = 143,
	RUNTIME_METHOD_UNLOAD = 144,
	RUNTIME_JIT_START = 145,
	RUNTIME_GC_MARK = 202,
	RUNTIME_GC_PER_HEAP_HISTORY = 204,
	RUNTIME_ALLOCATION_SAMPLED = 303,
};

// The Type of a sample of PROVIDER_SAMPLER that failed.
#define THREAD_SAMPLE_ERROR 0

// The AllocationKind of an object on the large object heap.
#define ALLOCATION_KIND_LARGE 1

// The Reason of GC/SuspendEEStart. Any other is not the collector's.
enum suspend_reason {
	SUSPEND_FOR_GC = 1,
	SUSPEND_FOR_GC_PREPARATION = 6,
};

static inline bool suspend_reason_is_gc(uint64_t reason)
{
	return reason == SUSPEND_FOR_GC || reason == SUSPEND_FOR_GC_PREPARATION;
}

// `declared`, with the name and fields of its (provider, id, version) if they are built in; otherwise unchanged. The
// result points into declared and into constants. It searches a table, so keep the
// result for each kind of event.
struct event_schema runtime_event_describe(const struct event_schema *declared);

// `described` with the fields of each of its event's versions in turn, newest first. False past the last.
bool runtime_event_version(const struct event_schema *described, size_t index, struct event_schema *ret);
// `described`, or a more exact layout for an event whose payload names its own kind. That may be of another version.
struct event_schema runtime_event_refine(const struct event_schema *described, struct cursor payload);
