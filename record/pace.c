#include "record/pace.h"

#include "linux/clock.h"

#define COUNTING_TIME_NS (500 * NS_PER_MS)
#define MAX_CALM_JOBS 12 // Following a perf map takes more, and so keeps the pace quick.

int pace_interval_ms(struct round_pace *pace, struct bpf_programs *bpf, uint64_t now_ns, uint64_t job_count)
{
	if (!bpf)
		return PACE_FAST_MS;
	bool woken = pace->calm && !bpf_programs_has_task_wakeup(bpf);
	bool stirred = woken || !pace->counted_ns || job_count - pace->counted_jobs > MAX_CALM_JOBS;
	if (stirred || now_ns >= pace->counted_ns + COUNTING_TIME_NS) {
		if (pace->calm == stirred)
			bpf_programs_set_task_wakeup(bpf, !stirred);
		*pace = (struct round_pace){ .calm = !stirred, .counted_ns = now_ns, .counted_jobs = job_count };
	}
	return pace->calm ? PACE_SLOW_MS : PACE_FAST_MS;
}
