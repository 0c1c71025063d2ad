// The HTTP calls and SQL commands that a trace's processes made, as intervals.
//
// Several layers report one call: Entity Framework and its driver, HttpClient and its handler. They become one call,
// which lasts from the first start to the last stop.
#pragma once
#include "trace/call_targets.h"
#include "trace/metric.h"
#include "trace/requests.h"

#define MAX_OUTGOING_CALLS 1000000 // Later ones are only counted.

enum call_ending {
	CALL_END_UNKNOWN, // Its stop was lost, or cannot be told from another's. Its end_ns is its start_ns.
	CALL_OPEN,	  // It was still waiting when the trace or its process ended, which is its end_ns.
	CALL_CUT,	  // It was still waiting when triage paused its sampling, which is its end_ns.
	CALL_ENDED,
};

struct outgoing_call {
	uint64_t start_ns, end_ns;
	uint64_t queue_ns; // Of an HTTP call: its wait for a connection of the pool.
	const struct call_target *target;
	const struct trace_request *request; // Or NULL.
	// The app's own line that made it, as a node of a STACK_OF_LINES; NULL if the trace does not tell.
	const struct trace_stack *site;
	const struct trace_thread *thread, *stop_thread; // The latter is NULL unless it has ended.
	uint16_t status;				 // Of an HTTP response; 0 if there is none.
	uint8_t ending;					 // An enum call_ending.
	bool has_failed;	  // An error of SQL, no response, or a status of 408, 429 or 5xx.
	bool is_synchronous;	  // Its thread blocked until the answer came.
	bool has_reached_handler; // Of HttpClient, whose event has the method.
	bool is_in_scope;
};

struct outgoing_calls {
	struct outgoing_call *items; // In order of start_ns.
	size_t count, capacity;
	uint64_t left_out_count;
	struct call_targets targets;
	struct call_pairing *pairing;
};

// Makes the scan fill the calls, which start zeroed and must not move. They are whole when the scan has ended.
void outgoing_calls_listen(struct outgoing_calls *calls, struct trace_scan *scan);
// Takes the scan's waits, in order of time. Without them no call is known to be synchronous.
void outgoing_calls_note_wait(struct outgoing_calls *calls, const struct trace_sample *wait);
// Takes the CPU samples likewise. One that falls into the sending of a call has its line, if its events lack stacks.
void outgoing_calls_note_sample(struct outgoing_calls *calls, const struct trace_sample *sample);
// Also serves as a CLEANUP guard.
void outgoing_calls_free(struct outgoing_calls *calls);

// The innermost frame of the app's own code that led to the stack's leaf, or NULL. What lies beyond the place where an
// async method was resumed only happened to complete its task, and does not count.
const struct trace_stack *stack_app_caller(const struct trace_stack *stack);
