// The names and layouts of the events that readers have built in, and that traces carry without either: those of the
// runtime, its rundown and its sampler. Names are TraceEvent's, such as GC/Start and Exception/Start.
#pragma once
#include "nettrace-format/schema.h"

// Of PROVIDER_RUNTIME.
enum runtime_event_id {
	RUNTIME_GC_START = 1,
	RUNTIME_GC_STOP = 2,
	RUNTIME_GC_RESTART_STOP = 3,
	RUNTIME_GC_SUSPEND_START = 9,
	RUNTIME_ALLOCATION_TICK = 10,
	RUNTIME_EXCEPTION_START = 80,
	RUNTIME_CONTENTION_START = 81,
	RUNTIME_CONTENTION_STOP = 91,
	// These two have the same ids in the rundown, for the start and the end of a session.
	RUNTIME_METHOD_LOAD = 143,
	RUNTIME_METHOD_UNLOAD = 144,
	RUNTIME_MODULE_LOAD = 152,
	RUNTIME_MODULE_UNLOAD = 153,
	RUNTIME_ALLOCATION_SAMPLED = 303,
};

// Of PROVIDER_RUNDOWN.
enum rundown_event_id {
	RUNDOWN_MODULE_START = 153,
	RUNDOWN_MODULE_STOP = 154,
};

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
// result points into declared and into constants. Pointers are taken to have 64 bits. It searches a table, so keep the
// result for each kind of event.
struct event_schema runtime_event_describe(const struct event_schema *declared);

// For a field of such a result: the name of an enumerated value, such as "Induced" for the Reason of a GC; or NULL.
const char *runtime_event_value_name(const struct field *field, uint64_t value);
// Whether such a field is an address, an id or a set of flags, which read best in hexadecimal.
bool runtime_event_field_is_hex(const struct field *field);
