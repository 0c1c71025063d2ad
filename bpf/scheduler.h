// What the scheduler's own data says of a task.
#pragma once
#include "bpf/tasks.h"

#include <bpf/bpf_core_read.h>

// How long a run queue had been throttled in all, at some moment.
struct throttle_clock {
	__u64 queue; // The run queue's address. It may have been freed, so read it only with probes.
	__u64 total_ns;
};

static __always_inline bool has_run_before(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->on_cpu))
		return task == bpf_get_current_task_btf();
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu); // Its size differs between kernels.
}

// Only iowait counts as a wait for a disk: the kernel's locks cause uninterruptible sleep too.
static __always_inline enum wait_kind kind_of_sleep(struct task_struct *task)
{
	if (task->__state & TASK_INTERRUPTIBLE)
		return WAIT_SLEEPING;
	return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? WAIT_DISK : WAIT_SLEEPING;
}

// A quota stops each task on its way back to user code. Before Linux 6.18, it stops a whole run queue.
static __always_inline bool is_throttled(struct task_struct *task)
{
	if (bpf_core_field_exists(task->throttled))
		return task->throttled;
	return bpf_core_field_exists(struct cfs_rq, throttle_count) && task->se.cfs_rq->throttle_count;
}

static __always_inline bool quota_stops_queues(void)
{
	return !bpf_core_field_exists(struct task_struct, throttled) &&
	       bpf_core_field_exists(struct cfs_rq, throttle_count);
}

static __always_inline __u64 throttled_total_ns(struct cfs_rq *queue)
{
	if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
		return BPF_CORE_READ(queue, throttled_clock_pelt_time);
	if (bpf_core_field_exists(queue->throttled_clock_task_time))
		return BPF_CORE_READ(queue, throttled_clock_task_time);
	return 0;
}

static __always_inline void throttle_clock_start(struct throttle_clock *clock, struct task_struct *task)
{
	if (!quota_stops_queues())
		return;
	clock->queue = (__u64)task->se.cfs_rq;
	clock->total_ns = throttled_total_ns(task->se.cfs_rq);
}

// A thread that was preempted first, and then spent most of its wait in a stopped queue, counts as throttled.
static __always_inline void mark_if_throttled(struct thread_wait *wait, const struct throttle_clock *clock,
					      __u64 now_ns)
{
	if (!quota_stops_queues() || wait->kind != WAIT_PREEMPTED || !clock->queue)
		return;
	__s64 throttled_ns = throttled_total_ns((struct cfs_rq *)clock->queue) - clock->total_ns;
	if (throttled_ns > (__s64)((now_ns - wait->start_ns) / 2)) {
		wait->kind = WAIT_THROTTLED;
		wait->other = (struct other_task){ 0 };
	}
}

// A tracepoint's arguments lie on the stack that is in use.
static __always_inline bool is_in_interrupt(struct task_struct *current, const void *arguments)
{
	struct pt_regs *user = (struct pt_regs *)bpf_task_pt_regs(current);
	return !is_on_own_stack(current, arguments) || may_be_interrupt_on_own_stack(current, user);
}
