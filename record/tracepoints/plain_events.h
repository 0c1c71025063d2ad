// The events of which each sample is written as it comes: tracepoints, software events and page faults.
#pragma once
#include "record/tracepoints/event_set.h"
#include "record/tracepoints/selection.h"

// If the kernel refuses some of the events that a wildcard chose, that is a gap. If it refuses all of them, it is an
// error.
MUST_CHECK int plain_events_open(struct event_set *set, const struct source_context *context,
				 const struct event_selection *selection, struct error *err);
MUST_CHECK int page_faults_open(struct event_set *set, const struct source_context *context, bool hard,
				struct error *err);
