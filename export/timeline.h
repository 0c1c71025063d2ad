// Writes the events of Chromium's trace format, cut to a scope's times. Readers sort them.
#pragma once
#include "base/json.h"
#include "trace/scope.h"

struct timeline {
	struct json json; // Inside the array of events.
	const struct trace_scope *scope;
};

// The format's letters for the kinds of event.
#define PHASE_BEGIN "B"
#define PHASE_END "E"
#define PHASE_INSTANT "i"
#define PHASE_ASYNC_BEGIN "b"
#define PHASE_ASYNC_END "e"
#define PHASE_METADATA "M"

// Leaves the event's object open for more members; close it with json_end_object. category may be NULL.
void timeline_begin_event(struct timeline *timeline, const char *phase, const char *category, const char *name,
			  const struct trace_thread *thread, uint64_t time_ns);
// Adds "args" to the open event, from the JSON text of an object. Does nothing for NULL.
void timeline_put_arguments(struct timeline *timeline, const char *object);
// The event's fields as such a text, in a new string.
char *timeline_arguments_of(const struct trace_event *event);
// A moment on the thread's track. Left out if it lies outside the scope.
void timeline_put_instant(struct timeline *timeline, const char *category, const char *name,
			  const struct trace_thread *thread, uint64_t time_ns, const char *arguments);
// The format has no hosts, so the pids of each further one get a prefix.
uint64_t timeline_pid(const struct trace_process *process);
