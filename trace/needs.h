// Tells "not recorded" from "none": what questions need, and whether a trace's recording had that switched on.
#pragma once
#include "trace/scope.h"

// Bits. Each has a row in needs.c.
enum trace_need {
	NEED_CPU = 1 << 0,
	NEED_WAITS = 1 << 1,
	NEED_DISK_IO = 1 << 2,
	NEED_SYSTEM_CALLS = 1 << 3,
	NEED_GC = 1 << 4,
	NEED_ALLOCATIONS = 1 << 5,
	NEED_EXCEPTIONS = 1 << 6,
	NEED_CONTENTION = 1 << 7,
	NEED_WAIT_HANDLES = 1 << 8,
	NEED_THREAD_POOL = 1 << 9,
	NEED_JIT = 1 << 10,
	NEED_COUNTERS = 1 << 11,
	NEED_ACTIVITIES = 1 << 12,
	NEED_REQUESTS = 1 << 13,
	NEED_HTTP_CALLS = 1 << 14,
	NEED_SQL_CALLS = 1 << 15,
	NEED_SPANS = 1 << 17,
	NEED_AWAITS = 1 << 16,
	NEED_METERS = 1 << 18,
	NEED_LIVE_OBJECTS = 1 << 19,
	NEED_NATIVE_BLOCKS = 1 << 20,
	NEED_HEAP_SNAPSHOT = 1 << 22,
	NEED_FUNCTION_CALLS = 1 << 21,
	NEED_FILE_IO = 1 << 24,
	NEED_SOCKET_IO = 1 << 25,
	NEED_CONNECTIONS = 1 << 26,
};

enum recorded {
	RECORDED_NO,
	RECORDED_UNKNOWN, // It has no such event, and does not say what was switched on, or names no runtime.
	RECORDED_YES,	  // It was switched on, whether or not anything happened.
};

// One way to switch a need's events on.
struct need_switch {
	const char *kind, *name; // As in struct switched_on. A provider without a name is any EventSource.
	uint64_t keywords;	 // Any of them; 0 if they do not matter.
	uint32_t level;
	uint32_t first_version; // Of the runtimes that have the events.
};

struct need_info {
	enum trace_need need;
	const char *name;    // "gc"
	const char *events;  // As in "the trace has no CPU samples".
	const char *options; // That record them.
	struct need_switch switches[2];
	// Its events: those of these roles, and those whose full name matches these patterns of text_matches_any.
	uint64_t roles;
	const char *name_part;
	const char *verb; // With its options, where these events are mostly recorded alone. Else NULL.
};

extern const struct need_info trace_needs[];
extern const size_t trace_need_count;

// Each function that takes `needs` is about any one of them. This one gives the first.
const struct need_info *trace_need_info(unsigned needs);
bool trace_event_type_serves(const struct trace_event_type *type, unsigned needs);
bool trace_has_events(const struct trace *trace, unsigned needs);

// Those that it switches on, and those that events of these roles serve.
unsigned trace_needs_of_switch(const struct switched_on *on);
unsigned trace_needs_of_roles(uint64_t roles);

// For one process, or with NULL for any. A trace that does not say what was switched on counts what it has events of.
enum recorded trace_recorded(const struct trace *trace, unsigned needs, const struct trace_process *process);
// For any of the scope's processes.
enum recorded trace_scope_recorded(const struct trace *trace, unsigned needs, const struct trace_scope *scope);
// Returns 0 for RECORDED_YES, so the answer may be "none". Otherwise ERROR_INPUT and -ENODATA, with the way to record
// the events.
MUST_CHECK int trace_require(const struct trace *trace, unsigned needs, struct error *err);
