// What lasts from one event to another, which may be on a different thread: GC pauses and start/stop activities. They
// become tracks of their process.
#pragma once
#include "events/activities.h"
#include "events/gc_pauses.h"
#include "export/timeline.h"

#define SPAN_ROLES (GC_PAUSE_ROLES | ACTIVITY_ROLES)

// Start with { .timeline = ... }, which is borrowed.
struct spans {
	struct timeline *timeline;
	uint64_t last_id;
	struct gc_pauses pauses;
	struct map open_pauses; // By the process's index.
	struct activities activities;
};

// Takes the events of SPAN_ROLES, in order of time.
void spans_add(struct spans *spans, const struct trace_event *event);
// Writes what is unfinished, as lasting to end_ns, and frees everything.
void spans_finish(struct spans *spans, uint64_t end_ns);
