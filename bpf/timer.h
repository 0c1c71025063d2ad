// Finds out from the sampling timer itself when the kernel has left samples out, which it does not count.
//
// The kernel stops a timer that fires too often, until its next tick: that is throttling. And it skips the program
// while the CPU is in a kprobe's or a classic tracepoint's program, or in a system call on a map. Either way, the timer
// was next due more than a period after the program last ran. A timer that is merely late was due in time.
#pragma once
#include "bpf/arch.h"

#include <bpf/bpf_core_read.h>

#define THROTTLED_INTERRUPTS (~0ULL) // The kernel's MAX_INTERRUPTS.

const volatile __u64 timer_period_ns;

struct timer_losses timer_losses;

struct timer_state {
	// The target that the last run sampled, or 0, and how often it had been switched out.
	__u64 task, switch_count;
	__u64 last_run_ns;
	__u32 sample_count;
	bool is_throttled;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct timer_state);
} timer_states SEC(".maps");

static __always_inline struct timer_state *timer_state(void)
{
	__u32 key = 0;
	return bpf_map_lookup_elem(&timer_states, &key);
}

// The kernel decides this before it runs the program.
static __always_inline bool timer_is_throttled(struct bpf_perf_event_data_kern *context)
{
	return bpf_core_field_exists(struct hw_perf_event, interrupts) &&
	       BPF_CORE_READ(context, event, hw.interrupts) == THROTTLED_INTERRUPTS;
}

// Counts only the time in which one target has had the CPU throughout. Whose the rest was, nobody knows.
static __always_inline void timer_count_missed(struct timer_state *timer, struct bpf_perf_event_data_kern *context,
					       struct task_struct *task)
{
	if (!bpf_core_field_exists(struct hrtimer, _softexpires) || timer->task != (__u64)task ||
	    timer->switch_count != task->nvcsw + task->nivcsw)
		return;
	__s64 missed_ns = BPF_CORE_READ(context, event, hw.hrtimer._softexpires) - timer->last_run_ns - timer_period_ns;
	if (missed_ns <= 0)
		return;
	if (timer->is_throttled) {
		atomic_add(&timer_losses.throttled_ns, missed_ns);
		return;
	}
	atomic_add(&timer_losses.skipped_samples, (__u64)missed_ns / timer_period_ns + 1);
	atomic_add(&timer_losses.skip_count, 1);
}

// The last step of each run. `sampled` is NULL if the task is no target.
static __always_inline void timer_end_run(struct timer_state *timer, struct bpf_perf_event_data_kern *context,
					  struct task_struct *sampled)
{
	timer->is_throttled = timer_is_throttled(context);
	if (timer->is_throttled)
		atomic_add(&timer_losses.throttle_count, 1);
	timer->task = (__u64)sampled;
	if (!sampled)
		return;
	timer->switch_count = sampled->nvcsw + sampled->nivcsw;
	timer->last_run_ns = bpf_ktime_get_ns();
}
