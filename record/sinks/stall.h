// Refuses events while an output is too far behind, and keeps a gap with that time. A zeroed struct is not stalled.
#pragma once
#include "base/memory_budget.h"
#include "events/gaps.h"
#include "record/events/event.h"

struct output_stall {
	uint64_t since_ns; // The time of the first event that the present stall has cost, or 0.
};

static inline bool backlog_is_full(size_t backlog)
{
	return !memory_share_holds(MEMORY_BACKLOG, backlog);
}

static inline bool output_stall_refuses(struct output_stall *stall, size_t backlog, const struct event *event,
					struct gaps *gaps)
{
	bool is_full = backlog_is_full(backlog), is_refused = is_full && event->kind != EVENT_LOST;
	if (is_refused && !stall->since_ns) {
		stall->since_ns = event->time_ns;
		gaps_add(gaps, &(struct gap){ .kind = GAP_OUTPUT_STALLED, .from_ns = stall->since_ns });
	} else if (stall->since_ns && !is_full) {
		gaps_add(gaps, &(struct gap){ .kind = GAP_OUTPUT_STALLED,
					      .from_ns = stall->since_ns,
					      .until_ns = event->time_ns });
		stall->since_ns = 0;
	}
	return is_refused;
}
