// Decides how soon the next round comes. Most of a round's cost is cache misses, so rounds are rare while the targets
// run only known code. New processes and new code need frequent rounds, because their files and memory must be read
// while they exist. A zeroed struct is ready for use.
#pragma once
#include "linux/bpf_programs.h"

#define PACE_FAST_MS 20
#define PACE_SLOW_MS 100

struct round_pace {
	uint64_t period_ns; // Between CPU samples.
	bool is_slow;
	uint64_t window_start_ns, jobs_at_start; // Jobs are counted over windows of half a second.
};

// Call it after each round. job_count is the number of jobs submitted so far. The slow pace needs BPF to wake the
// recorder for a new task, so without BPF the pace stays fast.
int pace_interval_ms(struct round_pace *pace, struct bpf_programs *bpf, uint64_t now_ns, uint64_t job_count);
