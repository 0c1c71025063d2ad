// The BPF programs for calls: what happens at a hardware breakpoint, and each thread's time off the CPU.
//
// The stack pointer is the same at a function's first instruction and at its return, so that pairs the two through any
// recursion. A call that an exception ends is never met again, and its place in the table is taken over in time.
#include "bpf/call_records.h"

#define CAPTURE_HEAD struct call_stack_record
#include "bpf/capture.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

// The recorder writes the sites through mmap, because a system call on a map would make the kernel skip hits.
struct call_process processes[MAX_CALL_PROCESSES];
__u64 function_hits[MAX_CALL_FUNCTIONS];

struct call_key {
	__u64 frame;
	__u32 tid, function;
};

// One call can meet several breakpoints on its way in.
enum call_stage {
	STAGE_AT_RUNTIME, // It may pass the cell again.
	STAGE_PAST_CELL,
	STAGE_RUNNING,
};

struct open_call {
	__u64 start_ns, off_cpu_ns;
	__u64 stage;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, struct call_key);
	__type(value, struct open_call);
} open_calls SEC(".maps");

struct thread_clock {
	__u64 off_cpu_ns, left_ns;
};

// For the threads that have made a call.
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_clock);
} clocks SEC(".maps");

SEC("tp_btf/sched_switch")
int count_time_off_cpu(__u64 *arguments)
{
	struct thread_clock *leaving = bpf_task_storage_get(&clocks, (void *)arguments[1], NULL, 0);
	struct thread_clock *coming = bpf_task_storage_get(&clocks, (void *)arguments[2], NULL, 0);
	if (leaving)
		leaving->left_ns = bpf_ktime_get_ns();
	if (coming && coming->left_ns) {
		coming->off_cpu_ns += bpf_ktime_get_ns() - coming->left_ns;
		coming->left_ns = 0;
	}
	return 0;
}

// The site's number among those of all processes, or -1.
__noinline int find_site(__u32 pid, __u64 address)
{
	for (int i = 0; i < MAX_CALL_PROCESSES; i++) {
		if (processes[i].pid != pid)
			continue;
		atomic_add(&processes[i].hits, 1);
		for (int j = 0; j < CALL_SITE_COUNT; j++)
			if (processes[i].sites[j].address == address)
				return i * CALL_SITE_COUNT + j;
		break;
	}
	return -1;
}

// False if the call has been met before.
static __always_inline bool open_call(const struct breakpoint_site *site, const struct call_key *key, __u64 ip,
				      struct open_call *call)
{
	bool is_cell = site->kind == SITE_ENTRY_CELL;
	call->stage = !is_cell ? STAGE_RUNNING : ip == site->compiler_stub ? STAGE_AT_RUNTIME : STAGE_PAST_CELL;
	struct open_call *known = bpf_map_lookup_elem(&open_calls, key);
	if (known && (is_cell ? known->stage == STAGE_AT_RUNTIME
			      : known->stage != STAGE_RUNNING || site->kind == SITE_LOOPING_ENTRY)) {
		known->stage = call->stage;
		return false;
	}
	bpf_map_update_elem(&open_calls, key, call, BPF_ANY);
	return true;
}

// Sends the record that the scratch has. Counts matter more than stacks, which leave half of the ring alone.
static __always_inline void send_call(struct capture_scratch *scratch, __u32 slot)
{
	__u32 cpu = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!ring) {
		count_lost();
		return;
	}
	__u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	if (!scratch->head.call.is_exit && used < ring_size / 2 && capture_user_and_send(scratch, slot, ring) == 0)
		return;
	struct call_record record = { scratch->head.capture.header, scratch->head.call };
	record.header.type = RECORD_CALL;
	if (ring_send(ring, used, &record, sizeof(record)) < 0)
		count_lost();
}

// Fills in the scratch's record. False if the hit is no call's entry or exit.
__noinline int describe_hit(__u32 slot, __u32 number)
{
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch || number >= MAX_CALL_PROCESSES * CALL_SITE_COUNT)
		return false;
	const struct call_process *process = &processes[number / CALL_SITE_COUNT];
	const struct breakpoint_site *site = &process->sites[number % CALL_SITE_COUNT];
	struct capture_record *capture = &scratch->head.capture;
	struct task_struct *task = bpf_get_current_task_btf();
	atomic_add(&function_hits[site->function % MAX_CALL_FUNCTIONS], 1);
	if (read_user_registers(task, capture) < 0)
		return false;
	// The CPU stops after the instruction that touched a cell. Only the runtime touches one without going through.
	// Reading the cell here would hit the breakpoint again, at several times the cost.
	if (site->kind == SITE_ENTRY_CELL && capture->ip - process->runtime_start < process->runtime_size)
		return false;

	struct call_key key = { capture->registers[STACK_POINTER], capture->header.tid, site->function };
	struct thread_clock *clock = bpf_task_storage_get(&clocks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct open_call now = { capture->header.time_ns, clock ? clock->off_cpu_ns : 0, STAGE_RUNNING };
	struct call_hit *call = &scratch->head.call;
	*call = (struct call_hit){ .frame = key.frame, .function = key.function, .is_exit = site->kind == SITE_EXIT };
	if (!call->is_exit)
		return open_call(site, &key, capture->ip, &now);
	const struct open_call *open = bpf_map_lookup_elem(&open_calls, &key);
	if (!open)
		return false;
	call->duration_ns = now.start_ns - open->start_ns;
	call->cpu_ns = call->duration_ns - (now.off_cpu_ns - open->off_cpu_ns);
	bpf_map_delete_elem(&open_calls, &key);
	return true;
}

// struct bpf_perf_event_data, whose header needs the kernel's own struct pt_regs.
struct breakpoint_context {
	__u64 registers[CONTEXT_REGISTERS];
	__u64 sample_period, addr;
};

SEC("perf_event")
int breakpoint_hit(struct breakpoint_context *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = visible_pid(task), slot = scratch_slot();
	int site = find_site(pid, context->addr);
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (site < 0)
		return 0;
	if (!scratch) {
		count_lost();
		return 0;
	}
	fill_header(&scratch->head.capture.header, RECORD_CALL_STACK, pid, task);
	scratch->head.capture.kernel_frame_count = 0;
	if (describe_hit(slot, site))
		send_call(scratch, slot);
	return 0;
}
