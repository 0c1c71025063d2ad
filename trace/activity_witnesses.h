// Internal to the trace model: whether an event's activity id can be believed.
//
// The runtime stamps an event with the id that its thread was last given. When a thread leaves an activity that lies
// within another, as after an outgoing call, the runtime gives it no new id, and whatever the thread does next for no
// activity has the old one. Starts and stops have ids of their own, and the recorder takes those of CPU samples, waits
// and I/O from the thread's ExecutionContext. These are the witnesses: an id that can be stale counts only if the
// thread's witness before or after it agrees, and neither is a CPU sample outside every activity.
//
// A zeroed struct is empty.
#pragma once
#include "trace/activity_spans.h"
#include "trace/trace.h"

struct activity_witnesses {
	struct witnessed_thread *threads; // By index.
	size_t thread_count, thread_capacity;
	size_t stretch_count;
	struct map nesting_roots;     // By their keys, the outermost activities within which another has started.
	struct map sampled_processes; // By index, those whose CPU samples and waits have ids.
};

// In the first pass, for each event.
void activity_witnesses_learn(struct activity_witnesses *witnesses, const struct trace_event *event);
void activity_witnesses_free(struct activity_witnesses *witnesses);

// The owner of the span that the event's thread worked for; NO_OWNER if there is none, or that is not certain.
uint32_t activity_witnesses_owner(const struct activity_witnesses *witnesses, const struct activity_spans *spans,
				  const struct trace_event *event);
