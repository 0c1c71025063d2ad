// Turns waits into events. Each is a RecTrace/Wait, which tells why, and then a cswitch with the length and the stack.
#pragma once
#include "bpf/records.h"
#include "record/sources/own_processes.h"
#include "record/waits/stack_reads.h"

struct wait_events {
	struct pipeline *pipeline;
	uint64_t rotate_ns;
	const uint64_t *start_ns; // Of the recording.
	const struct event_type *wait, *cswitch, *short_waits, *lock_owner;
	struct own_processes own;
	struct buffer payload;
};

// Where and when a wait ended, or was cut off.
struct wait_end {
	uint64_t time_ns;
	unsigned cpu;
	const struct capture *capture; // NULL for no stack.
	uint64_t written_ns;	       // What lies before this time has been written as pieces.
	bool is_ongoing;	       // The thread has not resumed.
};

// Call it before the set of types can fill up.
void wait_events_init(struct wait_events *events, const struct source_context *context);
void wait_events_free(struct wait_events *events);

// Like pipeline_thread, for a thread that the task iterator lists. It starts the jobs that the thread's events will
// need.
struct thread *wait_events_listed_thread(struct wait_events *events, const struct open_wait_record *listed,
					 uint64_t time_ns);

// With --rotate, a wait gets a part in each file whose time it covers.
void wait_events_add(struct wait_events *events, struct thread *thread, const struct thread_wait *wait,
		     const struct wait_end *end);
// Precedes a part of an open wait. Adds nothing unless the read, which may be NULL, found a lock.
void wait_events_add_lock(struct wait_events *events, struct thread *thread, const struct stack_read *read,
			  uint64_t time_ns);
// Adds nothing for a count of 0.
void wait_events_add_short(struct wait_events *events, struct thread *thread, const struct short_waits *totals,
			   uint64_t time_ns);
