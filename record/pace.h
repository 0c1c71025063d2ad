// Decides how soon the next round comes. Most of a round's cost is cache misses, so rounds are rare while the targets
// run only known code. New processes and new code need frequent rounds, because their files and memory must be read
// while they exist. A zeroed struct is ready for use.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define PACE_FAST_MS 20

struct round_pace {
	uint64_t period_ns; // Between CPU samples.
	uint64_t changed_ns;
	uint64_t window_start_ns, jobs_at_start; // Jobs are counted over windows of half a second.
};

// Call it after each round. job_count is the number of jobs submitted so far. Whoever waits for longer than
// PACE_FAST_MS must be woken when a process starts or ends.
int pace_interval_ms(struct round_pace *pace, uint64_t now_ns, uint64_t job_count, bool has_process_changed);
