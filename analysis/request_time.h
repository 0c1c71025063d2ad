// Where the time of requests went. Each moment of a request belongs to one part, so the parts add up to its latency.
//
// A moment is the first of these that holds: a pause of the collector; a wait for a CPU; a wait for a lock; an outgoing
// call, which calls that overlap share equally; a wait for a pool thread; blocking on a task; any other wait of a
// thread. CPU time is known only from samples, so it is taken afterwards from the call or the remainder in which each
// one fell.
#pragma once
#include "analysis/process_delays.h"
#include "trace/outgoing_calls.h"

#define MANY_CALLS 10	 // To one target in one request.
#define MANY_CUT_CALLS 4 // The same in a request that was still calling when its recording stopped.

enum time_part {
	PART_CPU,
	PART_GC,
	PART_CPU_WAIT,
	PART_THREAD_POOL,
	PART_LOCK,
	PART_TASK,
	PART_HTTP,
	PART_SQL,
	PART_OTHER_WAIT,
	PART_UNEXPLAINED,
	PART_COUNT,
};

// The line that holds the majority of a weight, if one does.
struct site_vote {
	const struct trace_stack *site; // Or NULL.
	uint64_t lead;
};

void site_vote_add(struct site_vote *vote, const struct trace_stack *site, uint64_t weight);

struct call_repeats {
	uint64_t request_count, request_ns, call_count, latency_ns, total_ns;
	uint64_t serial_ns;		    // Of total_ns: what came before the next call's start.
	uint64_t cut_count, cut_call_count; // The requests that were not seen to end, and their calls.
};

// The calls that the requests of one account made to one target.
struct call_group {
	const struct call_target *target;
	struct site_vote vote;
	uint64_t count, error_count;
	uint64_t total_ns;   // Their durations.
	uint64_t queue_ns;   // Of that, waiting for a connection.
	uint64_t latency_ns; // Their part of the requests' time.
	uint64_t cpu_ns;     // Sampled during that. Settling takes it off.
	uint64_t blocked_ns; // Of their part, while a thread of the request blocked on a task.
	uint64_t request_count, most_in_request;
	struct call_repeats repeats; // Of the requests that made MANY_CALLS or more.
	// Of those that were cut after fewer. Settling adds them, unless most of the whole requests made fewer too.
	struct call_repeats cut_early;
	uint64_t few_calls_count; // Of those whole requests.

	// The request that is being added.
	uint64_t count_in_request, latency_in_request_ns, total_in_request_ns;
	uint64_t serial_in_request_ns, next_start_ns;
};

// The time of some requests. A zeroed struct is empty.
struct time_account {
	uint64_t request_count, total_ns;
	uint64_t parts[PART_COUNT];
	uint64_t cpu_ns, sample_count; // Of all their threads, so it can exceed PART_CPU.
	struct map groups;	       // By the target's index.
	uint64_t sampled[PART_COUNT];  // Weights that settling takes from the unexplained time.
};

// Something that one request did or waited for.
struct time_step {
	enum time_part part;
	uint64_t from_ns, to_ns;
	uint64_t total_ns, count;
	const struct call_target *target; // These two may be NULL.
	const struct trace_stack *site;
};

struct time_steps {
	struct time_step *items;
	size_t count, capacity;
};

struct request_time {
	struct trace *trace;
	const struct trace_scope *scope;
	struct outgoing_calls calls;
	struct process_delays delays;
	bool has_cpu, has_waits; // Whether the trace has them by request.
	uint64_t left_out_count; // Of samples and waits.

	// The rest is private.
	bool keeps_sites;
	bool shares_lines; // Set it before listening if others in the scan ask for lines: their stacks then serve.
	uint64_t period_ns;
	struct thread_stretch *stretches;
	size_t stretch_count, stretch_capacity;
	uint32_t *last_stretch, *last_call; // By the request's index; then lists of numbers, which start at 1.
	uint32_t *earlier_call;
	struct time_edge *edges;
	size_t edge_count, edge_capacity;
};

// It starts zeroed, and must not move. With keeps_sites, the steps of samples and waits have their lines.
void request_time_listen(struct request_time *time, struct trace_scan *scan, bool keeps_sites);
// After the scan, and before the functions below.
void request_time_finish(struct request_time *time);
void request_time_free(struct request_time *time);

// A call's duration, less the time in which its process stood still or its completion may have waited for a thread.
uint64_t request_time_of_callee(const struct request_time *time, const struct outgoing_call *call);

// Adds a request whose start is known. If `steps` is not NULL, appends its steps in order, with repeated ones as one.
void time_account_add(struct time_account *account, struct request_time *time, const struct trace_request *request,
		      struct time_steps *steps);
// After the last request. From then on the parts add up to total_ns.
void time_account_settle(struct time_account *account);
// Also serves as a CLEANUP guard.
void time_account_free(struct time_account *account);
