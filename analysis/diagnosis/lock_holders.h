// Ties a line that blocks pool threads to the lock that they hold there, so that one trouble gives one cause.
#pragma once
#include "analysis/lock_stats.h"
#include "analysis/pool_stats.h"

// Whether those threads hold the lock meanwhile, and keep others waiting for it. Where the trace names no holder, that
// is inferred: they block in or under the method that takes the lock, after its line, and one at a time.
bool blocker_holds_lock(const struct place_sum *blocker, const struct contended_lock *lock, uint64_t duration_ns);
