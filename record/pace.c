#include "record/pace.h"

#include "base/time_units.h"

#define WINDOW_NS (500 * NS_PER_MS)
#define MAX_QUIET_JOBS 12 // In one window. Following a perf map takes more, and so keeps the pace fast.
#define MAX_SLOWNESS 4

int pace_interval_ms(struct round_pace *pace, struct bpf_programs *bpf, uint64_t now_ns, uint64_t job_count)
{
	if (!bpf)
		return PACE_FAST_MS;
	// Rare samples go on finding old methods for long, which are in no hurry.
	uint64_t quiet_jobs = MAX_QUIET_JOBS * MIN(MAX(pace->period_ns / NS_PER_MS, 1), MAX_SLOWNESS);
	bool task_changed = pace->is_slow && !bpf_programs_has_task_wakeup(bpf);
	bool is_quiet = !task_changed && pace->window_start_ns && job_count - pace->jobs_at_start <= quiet_jobs;
	if (!is_quiet || now_ns >= pace->window_start_ns + WINDOW_NS) {
		if (pace->is_slow != is_quiet)
			bpf_programs_set_task_wakeup(bpf, is_quiet);
		pace->is_slow = is_quiet;
		pace->window_start_ns = now_ns;
		pace->jobs_at_start = job_count;
	}
	return pace->is_slow ? PACE_SLOW_MS : PACE_FAST_MS;
}
