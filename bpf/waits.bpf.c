// The BPF programs for waits. They are an object of their own, so that a kernel that refuses them still samples.
//
// A switch-out only notes the time and the reason. As the thread resumes, the wait's length is known and its stack is
// still as it left it: only then, and only for a long wait, is anything copied.
#include "bpf/tasks.h"

#define CAPTURE_HEAD struct wait_record
#include "bpf/capture.h"
#include "bpf/scheduler.h"

#define MAX_TRACING_FRAMES 8
// On each CPU, waits are sampled once a burst of them has come on top of one in each interval.
#define WAIT_BURST 1000
#define STEADY_WAIT_INTERVAL_NS 20000000ULL
// A CPU's idle time counts for so many times more, unless a quota has lately stopped a thread.
#define IDLE_FACTOR 20
#define THROTTLE_MEMORY_NS 1000000000ULL

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 recorder_pid;
const volatile __u64 shortest_wait_ns;
const volatile bool uses_thread_table;
const volatile bool samples_waits;

// The recorder sets these when the recording starts and ends.
volatile __u64 recording_start_ns;
volatile __u64 recording_end_ns;

__u64 scheduler_address; // Where __schedule was last seen in a stack.
// Without function tracing, a kprobe reports an address from which the kernel cannot unwind its own stack.
bool resume_cannot_unwind;
// A thread has found no room for its state. From then on, one without a state may have run since the start.
bool has_lacked_room;
__u64 last_throttled_ns;
struct open_wait_record open_wait;

struct thread_state {
	struct thread_wait wait;
	struct throttle_clock throttle;
	struct short_waits short_waits;
	__u64 short_waits_due_ns;
	bool has_switched;	// It has been switched in or out since the recording started.
	bool has_kernel_frames; // They are in the scratch of the CPU on which it is about to resume.
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} thread_storage SEC(".maps");

// For kernels that cannot safely allocate under the scheduler's locks. The key is the task's address.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct thread_state);
} thread_table SEC(".maps");

static __always_inline struct thread_state *find_state(struct task_struct *task)
{
	__u64 key = (__u64)task;
	return uses_thread_table ? bpf_map_lookup_elem(&thread_table, &key)
				 : bpf_task_storage_get(&thread_storage, task, NULL, 0);
}

static __always_inline struct thread_state *create_state(struct task_struct *task)
{
	static const struct thread_state empty;
	if (!uses_thread_table)
		return bpf_task_storage_get(&thread_storage, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 key = (__u64)task;
	bpf_map_update_elem(&thread_table, &key, &empty, BPF_NOEXIST);
	return find_state(task);
}

static __always_inline bool is_recorded(struct task_struct *task)
{
	__u32 pid = visible_pid(task);
	return pid != recorder_pid && is_target(pid);
}

// Returns NULL for a thread that is not recorded. If there is no room for the state, a wait that ends is counted as
// lost.
static __always_inline struct thread_state *state_of(struct task_struct *task, bool wait_ends)
{
	if (!recording_start_ns || task->flags & PF_EXITING)
		return NULL;
	struct thread_state *state = find_state(task);
	if (state || !is_recorded(task))
		return state;
	state = create_state(task);
	if (!state)
		has_lacked_room = true;
	else if (has_lacked_room)
		state->has_switched = true;
	if (has_lacked_room && wait_ends && has_run_before(task))
		count_lost();
	return state;
}

static __always_inline void describe_task(struct other_task *other, struct task_struct *task)
{
	other->pid = visible_pid(task);
	if (!other->pid)
		return;
	other->tid = visible_id(task->thread_pid);
	bpf_probe_read_kernel(other->name, sizeof(other->name), task->comm);
}

// A sleeping task's stack can always be unwound, though the kernel leaves out the scheduler's functions.
static __always_inline void capture_kernel_before_resume(struct task_struct *task)
{
	__u32 slot = scratch_slot();
	struct thread_state *state = state_of(task, false);
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!state || !scratch || bpf_ktime_get_ns() - state->wait.start_ns < shortest_wait_ns)
		return;
	long size = bpf_get_task_stack(task, scratch->data, KERNEL_FRAMES_SIZE, 0);
	scratch->head.capture.kernel_frame_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	scratch->head.tracing_frames = 0;
	state->has_kernel_frames = true;
}

// Where CPU time is to spare, recording more waits takes nothing from the target.
static __always_inline void credit_idle_time(bool becomes_idle)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_counters *counts = bpf_map_lookup_elem(&counters, &cpu);
	if (!counts || !counts->waits_paid_ns)
		return;
	__u64 now_ns = bpf_ktime_get_ns(), credit_ns = (now_ns - counts->idle_since_ns) * IDLE_FACTOR;
	if (counts->idle_since_ns && now_ns > last_throttled_ns + THROTTLE_MEMORY_NS)
		counts->waits_paid_ns =
			counts->waits_paid_ns > now_ns + credit_ns ? counts->waits_paid_ns - credit_ns : 0;
	counts->idle_since_ns = becomes_idle && counts->waits_paid_ns ? now_ns : 0;
}

SEC("tp_btf/sched_switch")
int switching_out(__u64 *arguments)
{
	bool preempted = arguments[0];
	struct task_struct *task = (void *)arguments[1], *next = (void *)arguments[2];
	if (samples_waits && ((task->flags | next->flags) & PF_IDLE))
		credit_idle_time(next->flags & PF_IDLE);
	if (resume_cannot_unwind)
		capture_kernel_before_resume(next);
	struct thread_state *state = state_of(task, false);
	if (!state)
		return 0;
	struct thread_wait *wait = &state->wait;
	if (wait->start_ns) // The kernel skips a kprobe while certain other BPF work is under way.
		count_lost();
	state->has_switched = true;
	wait->start_ns = bpf_ktime_get_ns();
	// Keep what is known of the waker: on another CPU, sched_waking can run before this program.
	if (!preempted && task->__state != TASK_RUNNING) {
		wait->kind = kind_of_sleep(task);
		return 0;
	}
	wait->runnable_ns = wait->start_ns;
	wait->other = (struct other_task){ 0 };
	wait->kind = is_throttled(task) ? WAIT_THROTTLED : WAIT_PREEMPTED;
	if (wait->kind == WAIT_PREEMPTED) {
		describe_task(&wait->other, next);
		throttle_clock_start(&state->throttle, task);
	}
	return 0;
}

// Unlike sched_wakeup, this one always runs in the waker.
SEC("tp_btf/sched_waking")
int waking(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0], *waker = bpf_get_current_task_btf();
	struct thread_state *state = state_of(task, false);
	if (!state)
		return 0;
	struct thread_wait *wait = &state->wait;
	if (!state->has_switched)
		wait->kind = kind_of_sleep(task);
	else if (wait->start_ns && wait->kind < WAIT_SLEEPING) // It was preempted on its way to sleep.
		return 0;
	wait->runnable_ns = bpf_ktime_get_ns();
	wait->other = (struct other_task){ 0 };
	if (!is_in_interrupt(waker, arguments))
		describe_task(&wait->other, waker);
	return 0;
}

static __always_inline bool is_in_scheduler(__u64 address)
{
	static const char format[] = "%ps", wanted[] = "__schedule";
	char name[sizeof(wanted)] = "";
	bpf_snprintf(name, sizeof(name), format, &address, sizeof(address));
	char difference = 0;
	for (unsigned i = 0; i < sizeof(name); i++)
		difference |= name[i] ^ wanted[i];
	return !difference;
}

// How many frames lie between the scheduler and this program depends on the kernel, and on who else is tracing.
static __always_inline __u64 count_tracing_frames(const __u64 *frames)
{
	for (int i = 0; i < MAX_TRACING_FRAMES; i++)
		if (frames[i] && frames[i] == scheduler_address)
			return i;
	for (int i = 0; i < MAX_TRACING_FRAMES; i++) {
		if (is_in_scheduler(frames[i])) {
			scheduler_address = frames[i];
			return i;
		}
	}
	resume_cannot_unwind = !scheduler_address;
	return 0;
}

// Returns whether the ring had room.
static __always_inline bool send_wait(void *context, struct task_struct *task, const struct thread_state *state,
				      __u64 now_ns)
{
	__u32 cpu = bpf_get_smp_processor_id(), slot = scratch_slot();
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!scratch || !ring)
		return false;
	struct wait_record *record = &scratch->head;
	fill_header(&record->capture.header, RECORD_WAIT, visible_pid(task), task);
	record->capture.header.time_ns = now_ns;
	record->wait = state->wait;
	if (!state->has_kernel_frames) {
		capture_kernel(context, scratch);
		record->tracing_frames = count_tracing_frames((const __u64 *)scratch->data);
	}
	return capture_user_and_send(scratch, slot, ring) == 0;
}

// If the ring has no room, the totals stay for the next time.
static __always_inline bool send_short_waits(struct task_struct *task, struct thread_state *state)
{
	__u32 cpu = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	struct short_waits_record record = { .totals = state->short_waits };
	fill_header(&record.header, RECORD_SHORT_WAITS, visible_pid(task), task);
	if (!ring || ring_send(ring, bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA), &record, sizeof(record)) < 0)
		return false;
	state->short_waits = (struct short_waits){ 0 };
	return true;
}

static __always_inline void add_short_wait(struct task_struct *task, struct thread_state *state, __u64 now_ns)
{
	if (!state->short_waits.count++)
		state->short_waits_due_ns = now_ns + SHORT_WAITS_INTERVAL_NS;
	state->short_waits.total_ns += now_ns - state->wait.start_ns;
	if (now_ns >= state->short_waits_due_ns)
		send_short_waits(task, state);
}

// In a flood, a wait's chance is its length over SAMPLED_WAIT_NS, so the totals of every stack and kind stay unbiased.
static __always_inline bool keeps_wait(struct thread_wait *wait, __u64 now_ns)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_counters *counts = bpf_map_lookup_elem(&counters, &cpu);
	__u64 length_ns = now_ns - wait->start_ns;
	if (!counts || length_ns >= LONG_WAIT_NS)
		return true;
	if (counts->waits_paid_ns < now_ns + WAIT_BURST * STEADY_WAIT_INTERVAL_NS) {
		counts->waits_paid_ns =
			(counts->waits_paid_ns > now_ns ? counts->waits_paid_ns : now_ns) + STEADY_WAIT_INTERVAL_NS;
		return true;
	}
	wait->is_sampled = true;
	return bpf_get_prandom_u32() % SAMPLED_WAIT_NS < length_ns;
}

// Ends the current task's wait. After the recording's end, it still sends the waits that were open then, and leaves the
// totals alone.
static __always_inline int resume(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *state = state_of(task, true);
	if (!state)
		return 0;
	struct thread_wait *wait = &state->wait;
	if (!state->has_switched && has_run_before(task))
		wait->start_ns = recording_start_ns;
	state->has_switched = true;

	__u64 end_ns = recording_end_ns, now_ns = bpf_ktime_get_ns();
	if (wait->start_ns && (!end_ns || wait->start_ns < end_ns)) {
		if (!end_ns && now_ns - wait->start_ns < shortest_wait_ns) {
			add_short_wait(task, state, now_ns);
		} else if (!samples_waits || end_ns || keeps_wait(wait, now_ns)) {
			mark_if_throttled(wait, &state->throttle, now_ns);
			if (wait->kind == WAIT_THROTTLED)
				last_throttled_ns = now_ns;
			if (!send_wait(context, task, state, now_ns))
				count_lost();
		}
	}
	*wait = (struct thread_wait){ 0 };
	state->has_kernel_frames = false;
	return 0;
}

// This tracepoint exists from Linux 6.16.
SEC("tp_btf/sched_exit_tp")
int resumed(__u64 *arguments)
{
	bool has_switched = arguments[0];
	return has_switched ? resume(arguments) : 0;
}

// Older kernels get a kprobe on finish_task_switch.
SEC("kprobe")
int resumed_by_probe(void *context)
{
	return resume(context);
}

SEC("tp_btf/sched_process_exit")
int thread_exiting(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread_state *state = find_state(task);
	if (!state)
		return 0;
	if (state->short_waits.count && !send_short_waits(task, state))
		count_lost();
	__u64 key = (__u64)task;
	if (uses_thread_table)
		bpf_map_delete_elem(&thread_table, &key);
	return 0;
}

static __always_inline void find_open_wait(struct thread_wait *wait, struct task_struct *task, bool has_switched,
					   __u64 end_ns)
{
	bool is_runnable = task->__state == TASK_RUNNING;
	if (!has_switched && !is_on_cpu(task) && has_run_before(task)) {
		wait->start_ns = recording_start_ns;
		if (!is_runnable)
			wait->kind = kind_of_sleep(task);
	}
	if (wait->start_ns >= end_ns)
		wait->start_ns = 0;
	// A wake-up that came before the thread slept is not this wait's.
	if (wait->kind >= WAIT_SLEEPING && !is_runnable) {
		wait->runnable_ns = 0;
		wait->other = (struct other_task){ 0 };
	}
}

// The iterator must change no thread's state, because the kernel runs it again for a task whose record did not fit.
SEC("iter/task")
int list_open_waits(struct bpf_iter__task *context)
{
	struct seq_file *output = context->meta->seq;
	struct task_struct *task = context->task;
	if (!task || task->flags & PF_EXITING || !is_recorded(task))
		return 0;
	struct wait_record *record = &open_wait.record;
	struct thread_state *state = find_state(task);
	__u64 end_ns = recording_end_ns ?: bpf_ktime_get_ns();
	bool has_switched = has_lacked_room;
	record->wait = (struct thread_wait){ 0 };
	open_wait.short_waits = (struct short_waits){ 0 };
	if (state) {
		has_switched = state->has_switched;
		record->wait = state->wait;
		open_wait.short_waits = state->short_waits;
		if (record->wait.start_ns)
			mark_if_throttled(&record->wait, &state->throttle, end_ns);
	}
	find_open_wait(&record->wait, task, has_switched, end_ns);
	if (!record->wait.start_ns && !open_wait.short_waits.count)
		return 0;

	fill_header(&record->capture.header, RECORD_WAIT, visible_pid(task), task);
	bpf_probe_read_kernel(open_wait.name, sizeof(open_wait.name), task->comm);
	long size = bpf_get_task_stack(task, open_wait.kernel_frames, sizeof(open_wait.kernel_frames), 0);
	record->capture.kernel_frame_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	measure_user(task, &record->capture, CAPTURE_MAX_STACK);
	const struct bpf_record_header *header = &record->capture.header;
	describe_managed_thread(&open_wait.managed, task, header, bpf_map_lookup_elem(&context_layouts, &header->pid));
	bpf_seq_write(output, &open_wait, sizeof(open_wait));
	return 0;
}
