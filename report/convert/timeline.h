// Writes the events of Chromium's trace format, cut to a window of time. Readers sort them.
#pragma once
#include "base/json.h"
#include "report/trace.h"

struct timeline {
	struct json json; // Inside the array of events.
	uint64_t from_ns;
	uint64_t to_ns; // Exclusive.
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
			  const struct view_thread *thread, uint64_t time_ns);
// Adds "args" to the open event, from the JSON text of an object. Does nothing for NULL.
void timeline_put_arguments(struct timeline *timeline, const char *object);
// The event's fields as such a text, in a new string.
char *timeline_arguments_of(const struct view_event *event);
// A moment on the thread's track. Left out if it lies outside the window.
void timeline_put_instant(struct timeline *timeline, const char *category, const char *name,
			  const struct view_thread *thread, uint64_t time_ns, const char *arguments);
// Cuts an interval to the window. False if none of it lies inside.
bool timeline_clip(const struct timeline *timeline, uint64_t *start_ns, uint64_t *end_ns);
