// The scheduler's tracepoints, which add reasons and wakers to perf_event's records of context switches.
#pragma once
#include "linux/perf_rings.h"
#include "record/tracepoints/layout.h"
#include "record/waits/switch_log.h"

// Where the fields lie in this kernel's records.
struct sched_tracepoints {
	uint32_t switch_id, waking_id;
	struct tracepoint_field previous_tid, previous_state, next_name, woken_tid;
	struct perf_fd switch_event, waking_event; // One of each, borrowed from the rings.
};

// Adds the events to rings that hold no others.
MUST_CHECK int sched_tracepoints_open(struct sched_tracepoints *tracepoints, struct perf_rings *rings,
				      struct error *err);
// Adds a gap if another tool's BPF program may hide one of them.
void sched_tracepoints_check(const struct sched_tracepoints *tracepoints, struct gaps *gaps);
bool sched_tracepoints_parse(const struct sched_tracepoints *tracepoints, const struct perf_record *record,
			     struct switch_record *ret);
