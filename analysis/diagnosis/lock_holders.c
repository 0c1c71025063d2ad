#include "analysis/diagnosis/lock_holders.h"

#include "trace/functions.h"

bool blocker_holds_lock(const struct place_sum *blocker, const struct contended_lock *lock, uint64_t duration_ns)
{
	uint64_t blocked_ns = blocker->sum.weight;
	if (lock->process != blocker->process || !blocker->place || !lock->waiters.count ||
	    lock->waited.weight < blocked_ns / 2 || pool_blocker_purpose(blocker) == PURPOSE_LOCK)
		return false;
	if (lock->holders.count) {
		const struct lock_place *holder = lock->holders.rows[0];
		return holder->place == blocker->place && holder->sum.weight >= blocked_ns / 2;
	}
	const struct trace_frame *taker = lock->waiters.rows[0]->place;
	if (!taker || blocked_ns > duration_ns || blocked_ns < MIN(lock->waited.weight, duration_ns) / 2)
		return false;
	for (const struct trace_stack *node = blocker->stack; node; node = node->caller)
		if (trace_frame_joined(node->frame) == trace_frame_joined(taker))
			return node->frame->line >= taker->line;
	return false;
}
