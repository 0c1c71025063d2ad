// Who waited for which lock, what its holder did meanwhile, and which threads were stuck at the end.
//
// A Monitor or a Lock is known by its id, from the runtime's Contention events or from RecTrace/LockOwner. Other locks
// show only as the kernel's waits, so the line that takes one stands for it, and its holder is unknown.
//
// No event tells when a lock is released. Its holder is the thread that was last named as its owner or that last got it
// after a wait, which misses a thread that takes it in between without waiting.
#pragma once
#include <sys/queue.h>

#include "analysis/analysis.h"
#include "analysis/place_sums.h"

// A line at which threads waited for a lock, or at which its holder was meanwhile.
struct lock_place {
	const struct trace_frame *place; // Or NULL.
	const char *doing;		 // Of a holder: the name of a wait's purpose, or "cpu". NULL for waiters.
	const char *doing_words;
	struct sample_sum sum;
};

struct lock_places {
	struct lock_place **rows; // After the scan, the heaviest first.
	size_t count, capacity;
	uint64_t weight;
};

struct contended_lock {
	const struct trace_process *process;
	uint32_t index;
	uint64_t id;	  // 0 if a line stands for it.
	const char *type; // "Monitor", "SemaphoreSlim"
	bool is_semaphore, is_of_tracing;
	struct sample_sum waited;
	uint64_t pool_ns; // The part of that on pool threads.
	uint64_t longest_ns, last_taken_ns;
	uint32_t waiter_count, most_waiters; // Of those with Contention events.
	struct lock_places waiters, holders;
	bool is_deadlocked; // Its holder is in a cycle or waits for one, or its waiters stand still.

	uint64_t holder_tid;	    // 0 if unknown.
	struct lock_thread *holder; // NULL also if that thread has no event.
	uint64_t held_since_ns, holder_seen_ns;
	LIST_ENTRY(contended_lock) holders_link;
};

struct lock_thread {
	const struct trace_thread *thread;
	LIST_HEAD(, contended_lock) held;
	bool has_events;
	struct trace_sample contention;		// Its time is the start. Zeroed unless one is open.
	struct contended_lock *wanted;		// What it waits for; or NULL.
	uint64_t named_id, named_tid, named_ns; // From a LockOwner event, for the wait that follows.
	struct trace_sample last_wait;		// The kernel's.
	uint64_t since_ns;			// When that wait began, or the open contention.

	// After the scan.
	bool is_stuck;
	struct lock_cycle *cycle; // That it is in, or waits behind; or NULL.
	bool is_in_cycle;
	uint32_t walk;
};

struct lock_cycle {
	struct lock_thread *first; // Each thread's `wanted` has the next as its holder.
	size_t length, behind_count;
	uint64_t lost_ns;
	bool is_confirmed; // Each holder was seen to hold its lock while it was in its present wait.
};

// Threads of a process that are stuck at one line, for one thing.
struct stuck_group {
	const struct lock_thread *first;
	const struct trace_frame *place;
	uint64_t count, pool_count, lost_ns, since_ns;
	// Its lock has no known holder and nobody has got it meanwhile, and the process has several such threads.
	bool stands_still;
};

struct lock_stats {
	const struct trace_scan *scan;
	bool has_waits, waits_are_of_all;
	uint64_t first_wait_ns, last_wait_ns; // The time that the kernel's waits cover.
	uint64_t end_ns;		      // Read it with lock_stats_end_ns.
	struct wait_classifier classifier;
	struct lock_thread *threads; // By index.
	struct map threads_by_tid, locks_by_key, places_by_key;
	struct contended_lock **locks; // After the scan, the heaviest first.
	size_t lock_count, lock_capacity;
	struct lock_cycle **cycles;
	size_t cycle_count, cycle_capacity;
	struct stuck_group *stuck; // The costliest first.
	size_t stuck_count;
};

// An analysis with this state and an empty result.
extern const struct analysis lock_stats_analysis;

// Whether the thread has waited since the start of the scope.
bool lock_stats_began_before(const struct lock_stats *stats, uint64_t since_ns);
// The last wait of a thread, as well as it is known. Its stack may be NULL.
const struct trace_sample *lock_thread_wait(const struct lock_thread *thread);

// Until when the thread's last wait is known to last, if it has not ended.
uint64_t lock_stats_end_ns(const struct lock_stats *stats, const struct lock_thread *thread);
