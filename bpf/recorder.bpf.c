// The BPF programs: CPU samples, and what only the kernel knows about tasks that come and go.
//
// The tracepoint programs are tp_btf: while a classic one runs, the kernel skips CPU samples without counting them.
#include "bpf/tasks.h"

#define CAPTURE_HEAD struct capture_record
#include "bpf/capture.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, TASK_RING_SIZE);
} task_ring SEC(".maps");

// The recorder sets this while it polls slowly. A task that starts or ends then wakes it.
bool wake_on_task_change;

SEC("perf_event")
int sample_cpu(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = visible_pid(task), cpu = bpf_get_smp_processor_id();
	if (!is_target(pid))
		return 0;
	__u32 slot = scratch_slot();
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	struct cpu_counters *counts = bpf_map_lookup_elem(&counters, &cpu);
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!scratch || !counts || !ring)
		return 0;
	fill_header(&scratch->head.header, RECORD_SAMPLE, pid, task);
	capture_kernel(context, scratch);
	if (capture_user_and_send(task, scratch, slot, ring) < 0)
		counts->lost++;
	return 0;
}

static __always_inline void send_task_record(enum bpf_record_type type, __u32 pid, struct task_struct *task,
					     __u64 value)
{
	struct task_record record = { .value = value };
	fill_header(&record.header, type, pid, task);
	bool wake = wake_on_task_change;
	if (wake)
		wake_on_task_change = false;
	bpf_ringbuf_output(&task_ring, &record, sizeof(record), wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

// A child is a target from its first instruction, long before the recorder hears of it.
SEC("tp_btf/sched_process_fork")
int task_created(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
	__u32 pid = visible_pid(child), parent_pid = visible_pid(parent);
	if (pid != parent_pid && !all_are_targets)
		inherit_target(pid, parent_pid);
	else if (pid == parent_pid && is_target(pid) && (int)child->thread_pid->level > recorder_level)
		send_task_record(RECORD_NESTED_TASK, pid, child, innermost_id(child->thread_pid));
	if (wake_on_task_change && is_target(pid))
		send_task_record(RECORD_NEW_TASK, pid, child, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int task_exiting(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	if (task->signal->live.counter)
		return 0;
	__u32 pid = visible_pid(task);
	if (is_target(pid))
		send_task_record(RECORD_PROCESS_EXIT, pid, task, task->signal->group_exit_code ?: task->exit_code);
	return 0;
}
