// Turns waits into events. Each is a RecTrace/Wait, which tells why, and then a cswitch with the length and the stack.
#pragma once
#include "bpf/records.h"
#include "record/sources/source.h"

struct wait_events {
	struct pipeline *pipeline;
	const struct event_type *wait, *cswitch, *short_waits;
	pid_t command_pid; // 0 without a COMMAND.
	struct buffer payload;
};

// Where and when a wait ended, or was cut off by the recording's end.
struct wait_end {
	uint64_t time_ns;
	unsigned cpu;
	const struct capture *capture; // NULL for no stack.
};

// Call it before the set of types can fill up.
void wait_events_init(struct wait_events *events, const struct source_context *context);
void wait_events_free(struct wait_events *events);

void wait_events_add(struct wait_events *events, struct thread *thread, const struct wait *wait,
		     const struct wait_end *end);
// Adds nothing for a count of 0.
void wait_events_add_short(struct wait_events *events, struct thread *thread, const struct short_waits *totals,
			   uint64_t time_ns);
