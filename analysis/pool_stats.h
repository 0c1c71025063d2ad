// The .NET thread pool of each process: its threads, its queue, its adjustments, and the lines that block its threads.
#pragma once
#include "analysis/analysis.h"
#include "analysis/place_sums.h"
#include "analysis/series.h"
#include "events/counter_events.h"

// The runtime's reasons for a change of the number of threads that it aims for.
enum pool_reason {
	POOL_STARVATION = 6,
	POOL_COOPERATIVE_BLOCKING = 8,
	POOL_OTHER_REASON,
	POOL_REASON_COUNT,
};

const char *pool_reason_name(enum pool_reason reason);

struct pool_adjustment {
	uint64_t time_ns;
	uint32_t threads;
	enum pool_reason reason;
};

#define POOL_MAX_ADJUSTMENTS 1000 // That are kept one by one.

struct thread_pool {
	const struct trace_process *process;
	uint64_t adjustment_count, reason_counts[POOL_REASON_COUNT];
	uint32_t lowest_goal, highest_goal;		     // Of the adjustments.
	uint32_t min_threads, max_threads;		     // As configured; 0 if unknown.
	uint64_t started_count, stopped_count, thread_count; // The last is how many the trace has.
	struct pool_adjustment *adjustments;
	size_t kept_count, kept_capacity;

	struct sample_sum blocked;
	uint64_t purpose_ns[PURPOSE_COUNT]; // The parts of that.
	// Numbers of threads and work items; and for each second, completed items and threads added for starvation or
	// blocking.
	struct series threads, blocked_threads, queue, completed, forced;
	struct series counted_threads; // By the counter.
	uint64_t level_since_ns;
	uint32_t level; // The number of threads since then; 0 if no event has told it.
};

struct pool_stats {
	uint64_t interval_ns; // 0 for a round one.

	const struct trace_scan *scan;
	struct time_grid grid;
	bool knows_waits;
	bool *types, *has_process, *is_worker; // By the indexes of types, processes and threads.
	struct counter_reading reading;
	struct thread_pool **pools; // By process index; NULL for a process without one.
	size_t process_count;
	struct stack_sums stacks;   // Of the blocked threads. A label is the name of a purpose.
	struct place_sums blockers; // After the scan.
};

// An analysis with this state and an empty result.
extern const struct analysis pool_stats_analysis;

enum wait_purpose pool_blocker_purpose(const struct place_sum *blocker);
// What its threads are, for a sentence: "sleeping".
const char *pool_blocker_words(const struct place_sum *blocker);
