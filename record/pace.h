// How soon the next round comes. A round costs most in the caches that have gone cold since the last, so rounds are
// rare while the targets only run code that is known. New processes and new code need quick ones: their files and
// memory must be read while they are there. A zeroed struct is ready for use.
#pragma once
#include "linux/bpf_programs.h"

#define PACE_FAST_MS 20
#define PACE_SLOW_MS 100

struct round_pace {
	bool is_slow;
	uint64_t window_start_ns, jobs_at_start; // Jobs are counted over windows of half a second.
};

// After each round. job_count is how many jobs there have been. Without BPF, which wakes the recorder for a new
// task, the pace stays quick.
int pace_interval_ms(struct round_pace *pace, struct bpf_programs *bpf, uint64_t now_ns, uint64_t job_count);
