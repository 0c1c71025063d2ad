// What holds up all the work of a process: the collector's pauses, a CPU quota, and a thread pool that is behind.
//
// No event says how long a continuation stood in the pool's queue, so that is inferred in three ways.
//
// - A pool that has no idle worker for 50 ms is stalled. An await may need it many times, as an HTTP call does to
//   connect, to send and to read, so nothing can be said of what an await waited for meanwhile.
// - A busy pool parks spare workers, and so may be behind without a stall. Its queue is empty when a worker goes idle
//   or is woken. And completions are served in order, so one proves that all was served that came before its call
//   began. The last step of an await was queued after the latest such proof, and only the time since may be the pool's.
// - A pool that lowers its number of threads parks workers although work is queued. Its counters then tell the delay:
//   the length of the queue, divided by the rate at which items complete.
#pragma once
#include "events/counter_events.h"
#include "events/gc_pauses.h"
#include "trace/metric.h"

enum stall_kind {
	STALL_GC,
	STALL_THROTTLED,
	STALL_POOL,
	STALL_KIND_COUNT,
};

struct process_delays {
	struct delay_history *processes; // By index.
	size_t process_count;
	bool *is_pool_thread; // By index.
	struct gc_pauses pauses;
	bool *counter_types; // By index.
	struct counter_reading reading;
};

// The delays start zeroed, and must not move. They follow every process at all times, whatever the scope.
void process_delays_listen(struct process_delays *delays, struct trace_scan *scan);
void process_delays_note_wait(struct process_delays *delays, const struct trace_sample *wait);
// The pool ran the completion of a call.
void process_delays_note_completion(struct process_delays *delays, const struct trace_process *process,
				    uint64_t start_ns, uint64_t end_ns);
// After the last note, and before the first question.
void process_delays_finish(struct process_delays *delays);
void process_delays_free(struct process_delays *delays);

// For how much of that time the process stood still.
uint64_t process_delays_stalled_ns(const struct process_delays *delays, const struct trace_process *process,
				   enum stall_kind kind, uint64_t from_ns, uint64_t to_ns);

// The last part of an await. From queued_ns its continuation may have been ready: until worker_ns a worker that had
// been woken had no CPU, and from then on no worker was free.
struct pool_delay {
	uint64_t queued_ns, worker_ns;
};

// Both times are to_ns if the delay is less than least_ns, or if the trace has no wait of the pool's threads.
struct pool_delay process_delays_in_pool(const struct process_delays *delays, const struct trace_process *process,
					 uint64_t from_ns, uint64_t to_ns, uint64_t least_ns);
