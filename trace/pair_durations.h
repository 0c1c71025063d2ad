// The time between each Start event and its Stop, for both of them.
//
// EventSources' events pair as events/activities.h describes. The runtime's own pair on their thread, but a collection
// by its number. A RecTrace/Wait has the length of the switch that follows it.
#pragma once
#include "base/map.h"
#include "trace/scope.h"

struct pair_duration {
	uint64_t ns;
	bool is_unfinished; // It lasted until the end of its process or of the trace.
};

// Start with the bounds, which are inclusive. Only the durations within them are kept.
struct pair_durations {
	uint64_t min_ns, max_ns;
	struct map by_ordinal;
};

// Reads the trace, or twice if it has activities.
MUST_CHECK int pair_durations_find(struct pair_durations *durations, struct trace *trace,
				   const struct trace_scope *scope, struct error *err);
// False if the event is in no pair, or in one outside the bounds.
bool pair_durations_get(const struct pair_durations *durations, const struct trace_event *event,
			struct pair_duration *ret);
void pair_durations_free(struct pair_durations *durations);
