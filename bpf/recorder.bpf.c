// The BPF programs: CPU samples, and what only the kernel knows about tasks that come and go.
//
// The tracepoint programs are raw. While a classic one runs, the kernel skips CPU samples without counting them, and
// for a tp_btf one libbpf reads all of the kernel's types.
#include "bpf/tasks.h"

#define CAPTURE_HEAD struct sample_record
#include "bpf/capture.h"
#include "bpf/timer.h"

#define KEY_FACTOR 0x9e3779b97f4a7c15ULL

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, TASK_RING_SIZE);
} task_ring SEC(".maps");

// Of the targets that start or end. The recorder sets the flag while it polls slowly, and the next one then wakes it.
__u32 process_change_count;
bool wake_on_process_change;
bool counts_all_starts; // Any new process may become a target.

__u64 lost_task_records;

__u64 thread_data_sizes[THREAD_DATA_SLOTS]; // The recorder fills it, once it has unwound whole copies.

__u32 listed_pid; // The recorder sets it before it runs list_threads.

// A program sees its context as the registers, by direct loads.
static __always_inline bool has_interrupted_kernel(const void *context)
{
	return ((const __s64 *)context)[CONTEXT_IP] < 0;
}

static __always_inline void leave_out_thread_data(struct sample_record *sample, struct task_struct *task)
{
	struct capture_record *record = &sample->capture;
	__u64 top = thread_pointer(task);
	sample->thread_pointer = sample->program_key = 0;
	if (!(record->flags & CAPTURE_COMPLETE) || record->interrupted_size ||
	    record->registers[STACK_POINTER] + record->stack_size != top)
		return;
	__u64 key = (task->mm->start_stack * KEY_FACTOR + task->mm->start_code + record->header.pid) * KEY_FACTOR;
	sample->thread_pointer = top;
	sample->program_key = key & ~THREAD_DATA_SIZE_MASK;
	__u64 size = thread_data_sizes[THREAD_DATA_SLOT(key)] - sample->program_key;
	if (size <= THREAD_DATA_SIZE_MASK && size < record->stack_size)
		record->stack_size -= size;
}

static __always_inline void send_sample(void *context, struct timer_state *timer, struct task_struct *task, __u32 pid)
{
	__u32 cpu = bpf_get_smp_processor_id(), slot = scratch_slot();
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	struct cpu_counters *counts = bpf_map_lookup_elem(&counters, &cpu);
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	// Every CPU that has a timer has all three.
	if (!scratch || !counts || !ring || IS_SPARE_SAMPLE(++timer->sample_count))
		return;
	fill_header(&scratch->head.capture.header, RECORD_SAMPLE, pid, task);
	scratch->head.capture.kernel_frame_count = 0;
	if (has_interrupted_kernel(context))
		capture_kernel(context, scratch);
	plan_capture(slot, ring);
	leave_out_thread_data(&scratch->head, task);
	if (send_capture(scratch, slot, ring) < 0)
		counts->lost++;
}

SEC("perf_event")
int sample_cpu(struct bpf_perf_event_data_kern *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct timer_state *timer = timer_state();
	if (!timer)
		return 0;
	__u32 pid = visible_pid(task);
	if (!is_target(pid)) {
		timer_end_run(timer, context, NULL);
		return 0;
	}
	timer_count_missed(timer, context, task);
	send_sample(context, timer, task, pid);
	timer_end_run(timer, context, task);
	return 0;
}

// Samples the soft interrupts of an idle CPU, which run on a stack of their own.
SEC("perf_event")
int sample_idle(struct bpf_perf_event_data_kern *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_counters *counts = bpf_map_lookup_elem(&counters, &cpu);
	struct timer_state *timer = timer_state();
	if (!counts || !timer)
		return 0;
	counts->idle_throttle_count += timer_is_throttled(context);
	if (bpf_get_current_pid_tgid())
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	if (!is_on_own_stack(task, (void *)BPF_CORE_READ(context, regs, sp)))
		send_sample(context, timer, task, 0);
	return 0;
}

static __always_inline void send_task_record(enum bpf_record_type type, __u32 pid, __u32 tid, __u64 value)
{
	struct task_record record = { .header = { .time_ns = bpf_ktime_get_ns(),
						  .pid = pid,
						  .tid = tid,
						  .cpu = bpf_get_smp_processor_id(),
						  .type = type },
				      .value = value };
	if (type != RECORD_NESTED_TASK)
		atomic_add(&process_change_count, 1);
	bool wake = type != RECORD_NESTED_TASK && wake_on_process_change;
	if (wake)
		wake_on_process_change = false;
	else if (type == RECORD_NEW_PROCESS)
		return;
	long rc =
		bpf_ringbuf_output(&task_ring, &record, sizeof(record), wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	if (rc < 0 && type != RECORD_NEW_PROCESS)
		atomic_add(&lost_task_records, 1);
}

// A child is a target from its first instruction, long before the recorder hears of it.
SEC("raw_tp/sched_process_fork")
int task_created(__u64 *arguments)
{
	struct task_struct *parent = bpf_get_current_task_btf(), *child = (void *)arguments[1];
	struct pid *id = BPF_CORE_READ(child, thread_pid);
	int depth = BPF_CORE_READ(id, level);
	bool is_thread = BPF_CORE_READ(child, group_leader) != child;
	__u32 tid = find_visible_id(id, depth), parent_pid = visible_pid(parent), pid = is_thread ? parent_pid : tid;
	if (pid != parent_pid && !all_are_targets)
		inherit_target(pid, parent_pid);
	else if (pid == parent_pid && is_target(pid) && depth > recorder_level)
		send_task_record(RECORD_NESTED_TASK, pid, tid, innermost_id(id));
	if (pid != parent_pid && (is_target(pid) || (pid && counts_all_starts)))
		send_task_record(RECORD_NEW_PROCESS, pid, tid, 0);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int task_exiting(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (task->signal->live.counter)
		return 0;
	__u32 pid = visible_pid(task);
	if (is_target(pid))
		send_task_record(RECORD_PROCESS_EXIT, pid, visible_thread_id(task->thread_pid),
				 task->signal->group_exit_code ?: task->exit_code);
	return 0;
}

SEC("iter/task")
int list_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (!task || task->flags & PF_EXITING || visible_pid(task) != listed_pid)
		return 0;
	struct bpf_record_header header;
	struct managed_thread thread;
	fill_header(&header, RECORD_NEW_PROCESS, listed_pid, task);
	describe_managed_thread(&thread, task, &header, NULL);
	bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
	return 0;
}
