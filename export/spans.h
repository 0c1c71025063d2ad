// What lasts from one event to another, which may be on a different thread: GC pauses, start/stop activities and calls.
// They become tracks of their process.
#pragma once
#include "events/gc_pauses.h"
#include "export/timeline.h"
#include "trace/activity_scan.h"
#include "trace/function_calls.h"

// Start with { .timeline = ... }, which is borrowed.
struct spans {
	struct timeline *timeline;
	uint64_t last_id;
	struct gc_pauses pauses;
	struct map open_pauses; // By the process's index.
};

// Takes the events of GC_PAUSE_ROLES, in order of time.
void spans_add_collector_event(struct spans *spans, const struct trace_event *event);
// For an activity_visitor. A start or a stop without its partner is a moment, marked as unpaired.
void *spans_start_activity(struct spans *spans, struct trace *trace, const struct trace_event *event);
void spans_end_activity(struct spans *spans, void *span, enum activity_outcome outcome, uint64_t end_ns);
void spans_add_unpaired_stop(struct spans *spans, const struct trace_event *event);
// A call without a duration is a moment.
void spans_add_call(struct spans *spans, const struct function_call *call);
// Writes the pauses that are unfinished, as lasting to end_ns, and frees everything.
void spans_finish(struct spans *spans);
