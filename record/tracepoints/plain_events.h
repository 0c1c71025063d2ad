// The events of which each sample is written as it comes: tracepoints, software events and page faults.
#pragma once
#include "record/tracepoints/event_set.h"
#include "record/tracepoints/selection.h"

// What a wildcard chose and the kernel refuses becomes a note, unless it refuses all that the wildcard chose.
MUST_CHECK int plain_events_open(struct event_set *set, const struct source_context *context,
				 const struct event_selection *selection, struct error *err);
MUST_CHECK int page_faults_open(struct event_set *set, const struct source_context *context, bool hard,
				struct error *err);
