// Gets a tracepoint's records past another tool's BPF program.
//
// If any classic program on a tracepoint returns 0, as most do, the kernel gives the record to no perf event. But it
// runs every program. So this one copies the record to a perf event of its own, which adds the same ids and stack.
#include "bpf/tasks.h"

#define MAX_RECORD_SIZE 8192 // The kernel's PERF_MAX_TRACE_SIZE.
#define FLAG_IN_INTERRUPT 0x08

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 recorder_pid;
const volatile __u32 cpu_limit;

// The kernel has overwritten this part of the record by the time that programs run.
struct common_fields {
	__u16 type;
	__u8 flags;
	__u8 preempt_count;
	__u32 tid;
};

struct relayed_record {
	struct common_fields common;
	__u8 fields[MAX_RECORD_SIZE];
};

// One is enough for each CPU, because the kernel does not nest classic programs.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct relayed_record);
} records SEC(".maps");

// By slot, which is the attachment's cookie.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct relayed_tracepoint);
} tracepoints SEC(".maps");

// By slot and then by CPU.
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} outputs SEC(".maps");

static __always_inline __u64 record_size(const struct relayed_tracepoint *tracepoint, const __u8 *record)
{
	__u64 size = tracepoint->fixed_size;
	for (unsigned i = 0; i < MAX_DYNAMIC_FIELDS && i < tracepoint->dynamic_count; i++) {
		__u32 location = 0; // A length in the high half, and an offset in the low one.
		bpf_probe_read_kernel(&location, sizeof(location), record + tracepoint->dynamic[i].offset);
		__u64 end = tracepoint->dynamic[i].base + (location & 0xffff) + (location >> 16);
		if (end > size)
			size = end;
	}
	return size;
}

// It always returns 1, so that it hides nothing from others.
SEC("tracepoint")
int relay(void *context)
{
	__u32 slot = bpf_get_attach_cookie(context), zero = 0;
	const struct relayed_tracepoint *tracepoint = bpf_map_lookup_elem(&tracepoints, &slot);
	struct relayed_record *record = bpf_map_lookup_elem(&records, &zero);
	if (!tracepoint || !record)
		return 1;
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = visible_pid(task), tid = bpf_get_current_pid_tgid();
	bool in_interrupt = !is_on_own_stack(task, &zero);
	bool is_wanted = tid ? is_target(pid) && (pid != recorder_pid || in_interrupt) : all_are_targets;
	if (!is_wanted && !tracepoint->system_wide)
		return 1;

	__u64 size = record_size(tracepoint, context) - sizeof(record->common);
	barrier_var(size);
	if (size > MAX_RECORD_SIZE)
		return 1;
	record->common = (struct common_fields){ tracepoint->id, in_interrupt ? FLAG_IN_INTERRUPT : 0, 0, tid };
	bpf_probe_read_kernel(record->fields, size, (const __u8 *)context + sizeof(record->common));
	bpf_perf_event_output(context, &outputs, slot * cpu_limit + bpf_get_smp_processor_id(), record,
			      sizeof(record->common) + size);
	return 1;
}
