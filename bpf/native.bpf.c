// The BPF programs on the C library's allocator. A sampled call sends its stack at its entry, and its return puts the
// address into a table, in which each free looks.
//
// Only the return tells the address. A probe on the `ret` instructions would be single-stepped on every call, at many
// times the cost, so this takes a uretprobe, which replaces the return address. No unwinder may meet that one. These
// functions call nothing of the app's and throw nothing, .NET neither suspends a thread nor starts a stack walk inside
// them, and Go runs them on a stack that it never moves. For the same reason `operator new`, which throws, is not
// probed. With uprobe sessions only the sampled calls have their return address replaced.
#include <linux/errno.h>
#include <linux/mman.h>

#include "bpf/native_records.h"
#include "bpf/native_sampling.h"

#define CAPTURE_HEAD struct native_block_record
#include "bpf/capture.h"

#define MAX_BLOCK_SIZE (1ULL << 40)
#define MAX_OPEN_CALLS 1024
#define CHANGE_SIZE (sizeof(struct native_change_record) + BPF_RINGBUF_HDR_SZ)
#define WAKING_CHANGES_SIZE (64 << 10)
#define MAX_SCRATCHES 8192
// Memory that is only reserved, a part of a reservation, or a stack.
#define UNCOUNTED_MAP_FLAGS (MAP_NORESERVE | MAP_FIXED | MAP_STACK | MAP_GROWSDOWN)

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 first_spare_scratch;
const volatile __u64 table_size;
const volatile bool can_find_mappings;

// The recorder sets these two.
volatile bool is_recording;
volatile __u64 backlog; // How full its own queue of stacks is, in sixteenths.

__u64 held_count; // The blocks in the table, and the mappings that the recorder follows.
__u64 sample_count;
__u64 overflow_count;
__u64 scratch_claims[MAX_SCRATCHES]; // Whoever sees only its own claim has the scratch.

// A thread's last call that was not made by the allocator itself.
struct allocator_call {
	__u64 probe, sp, return_address;
	__u64 own_start, own_size;
	__u64 size, result_address;
	__u64 id, weight; // 0 unless it is sampled.
	__u32 function, pid;
	bool awaits_return;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct allocator_call);
} calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, NATIVE_TABLE_SIZE);
	__type(key, struct native_block_key);
	__type(value, struct native_block);
} blocks SEC(".maps");

// One for all CPUs, which keeps the order of a process's mappings and unmappings.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, NATIVE_CHANGES_RING_SIZE);
} changes SEC(".maps");

// A lost free would look like a leak, so the ring keeps room for that of every block.
static __always_inline bool changes_have_room(void)
{
	return bpf_ringbuf_query(&changes, BPF_RB_AVAIL_DATA) + (held_count + MAX_OPEN_CALLS) * CHANGE_SIZE <
	       NATIVE_CHANGES_RING_SIZE;
}

__noinline int send_change(__u32 type, __u64 id, __u64 address, __u64 size)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct native_change_record record = { .id = id, .address = address, .size = size };
	fill_header(&record.header, type, visible_pid(task), task);
	bool wakes = bpf_ringbuf_query(&changes, BPF_RB_AVAIL_DATA) / CHANGE_SIZE == WAKING_CHANGES_SIZE / CHANGE_SIZE;
	if (bpf_ringbuf_output(&changes, &record, sizeof(record), wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0)
		return 1;
	count_lost();
	return 0;
}

__noinline int release_block(__u64 address)
{
	struct native_block_key key = { address, bpf_get_current_pid_tgid() >> 32 };
	const struct native_block *block = bpf_map_lookup_elem(&blocks, &key);
	if (!block)
		return 0;
	__u64 id = block->id, size = block->size;
	if (bpf_map_delete_elem(&blocks, &key) == 0)
		atomic_add(&held_count, -1);
	return send_change(RECORD_NATIVE_FREED, id, 0, size);
}

static __always_inline void release_range(__u64 address, __u64 size)
{
	if (changes_have_room())
		send_change(RECORD_NATIVE_UNMAPPED, 0, address, size);
	else
		count_lost();
}

static long note_anonymous(struct task_struct *task, struct vm_area_struct *area, bool *is_anonymous)
{
	(void)task;
	*is_anonymous = !area->vm_file;
	return 0;
}

// Releases what the call gives back, before another thread can get the same address. Returns the size that it asks for.
static __always_inline __u64 read_request(const __u64 *words, enum native_function function)
{
	bool is_anonymous = false;
	switch (function) {
	case NATIVE_MALLOC:
		return words[0];
	case NATIVE_CALLOC:
		return words[0] > MAX_BLOCK_SIZE || words[1] > MAX_BLOCK_SIZE ? 0 : words[0] * words[1];
	case NATIVE_MEMALIGN:
		return words[1];
	case NATIVE_POSIX_MEMALIGN:
		return words[2];
	case NATIVE_MMAP:
		return words[2] & PROT_WRITE && words[3] & MAP_ANONYMOUS && !(words[3] & UNCOUNTED_MAP_FLAGS) ? words[1]
													      : 0;
	case NATIVE_MREMAP:
		// An old kernel cannot look, and a new one does not while another thread wants the lock. Few programs
		// remap a file.
		if (!can_find_mappings ||
		    bpf_find_vma(bpf_get_current_task_btf(), words[0], note_anonymous, &is_anonymous, 0) == -EBUSY)
			is_anonymous = true;
		release_range(words[0], words[1]);
		return is_anonymous ? words[2] : 0;
	case NATIVE_MUNMAP:
		release_range(words[0], words[1]);
		return 0;
	default:
		if (words[0])
			release_block(words[0]);
		return function == NATIVE_REALLOC ? words[1] : 0;
	}
}

// The allocator's functions call and jump to each other, as realloc does to malloc. Only the outermost counts.
static __always_inline bool is_nested(const struct allocator_call *outer, __u64 probe, __u64 sp, __u64 return_address,
				      __u64 size)
{
	if (outer->probe == probe)
		return false;
	if (outer->awaits_return)
		return sp <= outer->sp;
	return return_address - outer->own_start < outer->own_size ||
	       (sp == outer->sp && return_address == outer->return_address && size == outer->size);
}

static __always_inline struct allocator_call *own_call(void)
{
	return bpf_task_storage_get(&calls, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

// Notes the call in the thread's allocator_call, and returns its weight.
static __noinline __u64 begin_call(struct pt_regs *registers, bool always_returns)
{
	union native_probe probe = { .cookie = bpf_get_attach_cookie(registers) };
	struct probed_frame frame = read_probed_frame(registers);
	__u64 ip = frame.ip, sp = frame.sp;
	__u64 return_address = probe.function == NATIVE_FREE ? 0 : return_address_at_entry(registers);
	__u64 own_start = ip - probe.own_before, own_size = (__u64)probe.own_before + probe.own_after;
	// What the C library maps for itself is malloc's arenas and large blocks, and the stacks of threads.
	bool is_for_mappings = NATIVE_IS_FOR_MAPPINGS(probe.function);
	if (is_for_mappings && return_address - own_start < own_size)
		return 0;
	__u64 size = read_request(frame.arguments, probe.function);
	if (!NATIVE_RETURNS_MEMORY(probe.function))
		return 0;
	struct allocator_call *call = own_call();
	if (!call || is_nested(call, ip, sp, return_address, size))
		return 0;
	// A return probe on a signal stack can make the kernel forget the one of the call that the signal interrupted.
	struct task_struct *task = bpf_get_current_task_btf();
	if (sp - task->sas_ss_sp < task->sas_ss_size)
		return 0;
	*call = (struct allocator_call){ ip,
					 sp,
					 return_address,
					 own_start,
					 is_for_mappings ? 0 : own_size,
					 size,
					 .result_address = frame.arguments[0],
					 .function = probe.function,
					 .awaits_return = always_returns };
	__u32 cpu = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!size || size > MAX_BLOCK_SIZE)
		return 0;
	__u64 ring_fill = ring ? bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) * 16 / ring_size : 0;
	return call->weight = sample_by_bytes(site_of(return_address, sp, frame.frame_pointer, size), size, held_count,
					      larger(ring_fill, backlog));
}

// These programs can be preempted, so the CPU's own scratch may be in use. Returns MAX_SCRATCHES if all are.
__noinline int take_scratch(void)
{
	for (__u32 i = 0; i <= NATIVE_SPARE_SCRATCHES; i++) {
		__u64 slot = i ? first_spare_scratch + i - 1 : scratch_slot();
		barrier_var(slot);
		if (slot >= MAX_SCRATCHES)
			continue;
		__u64 *claims = &scratch_claims[slot];
		atomic_add(claims, 1);
		if (read_once(*claims) == 1)
			return slot;
		atomic_add(claims, -1);
	}
	return MAX_SCRATCHES;
}

__noinline int describe_block(__u32 slot)
{
	struct allocator_call *call = own_call();
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!call || !scratch)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct native_block_record *record = &scratch->head;
	call->pid = visible_pid(task);
	fill_header(&record->capture.header, RECORD_NATIVE_BLOCK, call->pid, task);
	record->capture.kernel_frame_count = 0;
	atomic_add(&sample_count, 1);
	record->id = read_once(sample_count) * MAX_SCRATCHES + slot; // Calls that read the same count differ in slot.
	record->size = call->size;
	record->weight = call->weight;
	record->function = call->function;
	return 0;
}

// Returns whether the call's return is wanted.
static __always_inline bool enter(struct pt_regs *registers, bool always_returns)
{
	if (!is_recording || !begin_call(registers, always_returns))
		return false;
	if (held_count >= table_size) {
		atomic_add(&overflow_count, 1);
		return false;
	}
	__u64 slot = changes_have_room() ? take_scratch() : MAX_SCRATCHES;
	describe_block(slot);
	__u32 key = slot;
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &key);
	key = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &key);
	__u64 id = scratch && ring && capture_user_and_send(scratch, slot, ring) == 0 ? scratch->head.id : 0;
	barrier_var(slot);
	if (slot < MAX_SCRATCHES)
		atomic_add(&scratch_claims[slot], -1);
	struct allocator_call *call = own_call();
	if (!id || !call) {
		count_lost();
		return false;
	}
	call->id = id;
	call->awaits_return = true;
	return true;
}

static __noinline void leave(struct pt_regs *registers)
{
	struct allocator_call *call = own_call();
	struct probed_frame frame = read_probed_frame(registers);
	if (!call || !call->awaits_return || frame.sp < call->sp + (CALL_PUSHES_RETURN_ADDRESS ? sizeof(__u64) : 0))
		return;
	call->awaits_return = false;
	if (!call->id)
		return;
	struct native_block_key key = { frame.result, bpf_get_current_pid_tgid() >> 32 };
	if (call->function == NATIVE_POSIX_MEMALIGN) {
		if ((__u32)key.address ||
		    bpf_probe_read_user(&key.address, sizeof(key.address), (void *)call->result_address))
			key.address = 0;
	}
	if (is_recording && key.address && key.address != -1ULL) {
		bool is_held;
		if (NATIVE_IS_FOR_MAPPINGS(call->function)) {
			is_held = send_change(RECORD_NATIVE_MAPPED, call->id, key.address, call->size);
		} else {
			release_block(key.address); // One that was freed in a way that has no probe.
			is_held = bpf_map_update_elem(&blocks, &key,
						      &(struct native_block){ call->id, call->size, call->pid },
						      BPF_NOEXIST) == 0;
		}
		atomic_add(is_held ? &held_count : &overflow_count, 1);
		if (is_held)
			return;
	}
	send_change(RECORD_NATIVE_FREED, call->id, 0, call->size);
}

// For separate probes of entries and returns.
SEC("uprobe")
int on_probe(struct pt_regs *registers)
{
	if (((union native_probe){ .cookie = bpf_get_attach_cookie(registers) }).is_return)
		leave(registers);
	else
		enter(registers, true);
	return 0;
}

// For a session. At an entry, 0 asks for the return.
SEC("uprobe")
int on_session(struct pt_regs *registers)
{
	if (read_probed_frame(registers).ip == bpf_get_func_ip(registers))
		return enter(registers, false) ? 0 : 1;
	leave(registers);
	return 0;
}
