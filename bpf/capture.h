// Copies a thread's kernel frames, user registers and live user stack into a ring. Unwinding happens in the recorder.
//
// Each BPF object that includes this has rings and scratch of its own. It first defines CAPTURE_HEAD, the type of its
// records: struct capture_record, or one that begins with it.
#pragma once
#include "bpf/goroutines.h"
#include "bpf/tasks.h"
#include "bpf/uprobes.h"

#define read_thread_memory(thread, to, size, address) ((void)(thread), bpf_probe_read_user(to, size, (void *)(address)))
#include "bpf/managed_context.h"

#define COPY_PAGE 4096
// What is copied of a stack whose top is unknown, such as a fiber's.
#define UNKNOWN_TOP_WINDOW (32 * 1024)
#define MAX_STACK_EXTENT (64 << 20) // A top further away than this belongs to another stack.
#define SIGNAL_CONTEXT_TRIES 256
#define SIGNAL_CONTEXT_STACK 16 // Where a ucontext_t holds the address of the signal stack.
#define KERNEL_FRAMES_SIZE (CAPTURE_MAX_KERNEL_FRAMES * sizeof(__u64))
#define MAX_CAPTURE_DATA (KERNEL_FRAMES_SIZE + CAPTURE_MAX_STACK)

const volatile __u64 ring_size;
const volatile bool reads_activities = true;

struct capture_scratch {
	CAPTURE_HEAD head;
	__u8 data[MAX_CAPTURE_DATA + COPY_PAGE]; // The spare page lets the verifier see that the last copy fits.
};

// The recorder sizes the maps below. There is a scratch for each CPU that has a ring, and its data is only as long as
// that ring's largest copy needs. A per-CPU map could not hold a value this large, and would count every possible CPU.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct capture_scratch));
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_counters);
} counters SEC(".maps");

struct capture_ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536); // This is only a template: the real rings may have any size.
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct capture_ring);
} rings SEC(".maps");

// By pid. The objects share it.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_CONTEXT_LAYOUTS);
	__type(key, __u32);
	__type(value, struct context_layout);
} context_layouts SEC(".maps");

// The current CPU's index in `scratches`, or one past its end.
static __always_inline __u32 scratch_slot(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	const struct cpu_counters *own = bpf_map_lookup_elem(&counters, &cpu);
	return (own ? own->scratch_number : 0) - 1;
}

static __always_inline void count_lost(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_counters *counts = bpf_map_lookup_elem(&counters, &cpu);
	if (counts)
		atomic_add(&counts->lost, 1);
}

// The main thread's stack ends at start_stack; libc puts every other thread's control block just above its stack.
static __always_inline __u64 live_stack_size(struct task_struct *task, __u64 sp)
{
	__u64 to_start = task->mm->start_stack - sp, to_thread = thread_pointer(task) - sp;
	return to_start < to_thread ? to_start : to_thread;
}

// Copies a part of one page. Returns `end` if that fails, and else `before`, without a branch: one inside the loop
// below would double the verifier's work on each turn.
static __always_inline __u64 copy_page(__u8 *to, __u64 size, __u64 address, __u64 end, __u64 before)
{
	__s64 failed = bpf_probe_read_user(to, size, (void *)address) >> 63;
	barrier_var(failed);
	return before ^ ((before ^ end) & failed);
}

// Copies the stack in one piece if it can, and else page by page, so that only an absent page is lost: it reads as
// zeros. Returns the offset at which the last such page ends, or 0. The copy may start up to `taken` bytes into the
// room for stacks.
static __always_inline int copy_stack(__u32 slot, __u64 offset, __u64 address, __u64 size, __u64 taken)
{
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	barrier_var(offset);
	if (!scratch || offset > KERNEL_FRAMES_SIZE + taken)
		return size;
	__u8 *to = scratch->data + offset;
	// Linux 6.1 bounds only the register that was compared, so the size must not be loaded from the stack again.
	__u64 limit = CAPTURE_STACK_LIMIT(ring_size) - taken, whole = size;
	barrier_var(whole);
	if (whole > limit)
		return size;
	if (bpf_probe_read_user(to, whole, (void *)address) == 0)
		return 0;

	__u64 first = -address & (COPY_PAGE - 1);
	__u64 unread_end = copy_page(to, first, address, first, 0);
	for (__u64 done = 0; done < limit && first + done < size; done += COPY_PAGE)
		unread_end = copy_page(to + first + done, COPY_PAGE, address + first + done, first + done + COPY_PAGE,
				       unread_end);
	return unread_end;
}

// The functions that are not static are global to the verifier, which checks each of them once.
__noinline int copy_pages(__u32 slot, __u64 offset, __u64 address, __u64 size)
{
	return copy_stack(slot, offset, address, size, 0);
}

__noinline int copy_interrupted_pages(__u32 slot, __u64 offset, __u64 address, __u64 size)
{
	return copy_stack(slot, offset, address, size, CAPTURE_STACK_LIMIT(ring_size) / 2);
}

// The frame of the signal that switched to a signal stack lies at its top, beneath vector registers whose size depends
// on the CPU and the process. Returns how far below the top its ucontext_t is, or 0.
__noinline int find_signal_context(__u64 bottom, __u64 top)
{
	__u64 context = (top - SIGNAL_CONTEXT_MIN_SIZE) & -SIGNAL_CONTEXT_ALIGNMENT;
	for (int i = 0; i < SIGNAL_CONTEXT_TRIES; i++, context -= SIGNAL_CONTEXT_ALIGNMENT) {
		__u64 stack = 0;
		bpf_probe_read_user(&stack, sizeof(stack), (void *)(context + SIGNAL_CONTEXT_STACK));
		if (stack == bottom)
			return top - context;
	}
	return 0;
}

// Puts a true return address back in the copy, if a uretprobe's trampoline is at that offset.
__noinline int restore_return_address(__u32 slot, __u64 offset, __u64 trampoline, __u64 original)
{
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	barrier_var(offset);
	if (!scratch || offset > KERNEL_FRAMES_SIZE + CAPTURE_STACK_LIMIT(ring_size))
		return 0;
	__u64 *word = (__u64 *)(scratch->data + offset);
	if (*word == trampoline)
		*word = original;
	return 0;
}

// The kernel lists the calls whose return addresses it has replaced, each with the stack pointer at its entry.
__noinline int undo_return_probes(__u32 slot)
{
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch)
		return 0;
	const struct capture_record *record = (struct capture_record *)&scratch->head;
	struct task_struct *task = bpf_get_current_task_btf();
	if (!has_met_uprobes(task))
		return 0;
	__u64 trampoline = uprobe_page(task), start = record->kernel_frame_count * sizeof(__u64);
	struct return_instance *call = BPF_CORE_READ(task, utask, return_instances);
	for (int i = 0; call && i < MAX_URETPROBE_DEPTH; i++, call = BPF_CORE_READ(call, next)) {
		__u64 place = BPF_CORE_READ(call, stack), original = BPF_CORE_READ(call, orig_ret_vaddr);
		__u64 offset = place - record->registers[STACK_POINTER];
		if (offset >= record->stack_size)
			offset = record->stack_size + (place - record->interrupted_address);
		restore_return_address(slot, start + offset, trampoline, original);
	}
	return 0;
}

static __always_inline bool has_user_side(struct task_struct *task)
{
	// During exec the registers are still the old program's, until start_code is set.
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && task->mm && task->mm->start_code;
}

// How much to copy of the stack from that address on. It sets CAPTURE_COMPLETE if that is all.
static __always_inline __u64 measure_stack(struct task_struct *task, struct capture_record *record, __u64 address,
					   __u64 room)
{
	__u64 live = live_stack_size(task, address);
	__u64 size = live > MAX_STACK_EXTENT ? UNKNOWN_TOP_WINDOW : live;
	if (size > room)
		size = room;
	record->flags = size == live ? CAPTURE_USER | CAPTURE_COMPLETE : CAPTURE_USER;
	return size;
}

// False if the task has no user side.
static __always_inline bool capture_registers(struct task_struct *task, struct capture_record *record)
{
	record->flags = 0;
	record->stack_size = 0;
	record->interrupted_size = 0;
	record->unread_end = 0;
	return has_user_side(task) && read_user_registers(task, record) == 0;
}

// For a task other than the current one: fills in the registers, and how much of the stack is to be copied.
static __always_inline void measure_user(struct task_struct *task, struct capture_record *record, __u64 room)
{
	if (capture_registers(task, record))
		record->stack_size = measure_stack(task, record, record->registers[STACK_POINTER], room);
}

// If the task is on its signal stack, and that fits the room, plans to copy the interrupted stack too.
static __always_inline void measure_signal_stack(struct task_struct *task, struct capture_record *record, __u64 room)
{
	__u64 sp = record->registers[STACK_POINTER], bottom = task->sas_ss_sp, top = bottom + task->sas_ss_size;
	if (sp <= bottom || sp >= top || top - sp > room)
		return;
	__u64 depth = find_signal_context(bottom, top), interrupted;
	if (!depth || bpf_probe_read_user(&interrupted, sizeof(interrupted), (void *)(top - depth + SIGNAL_CONTEXT_SP)))
		return;
	record->stack_size = top - sp;
	record->interrupted_address = interrupted - CAPTURE_RED_ZONE_SIZE;
	record->interrupted_size = measure_stack(task, record, record->interrupted_address, room);
}

// In a Go program, plans to copy no more than the stack that it runs on, and the goroutine's too if that is another.
__noinline int measure_go_stacks(__u32 slot, __u64 room, __u64 depth)
{
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch)
		return 0;
	struct capture_record *record = (struct capture_record *)&scratch->head;
	__u64 sp = record->registers[STACK_POINTER];
	struct go_stacks stacks;
	if (!find_go_stacks(bpf_get_current_task_btf(), depth, sp, &stacks))
		return 0;
	if (stacks.top) {
		bool fits = stacks.top - sp <= room;
		record->stack_size = fits ? stacks.top - sp : room;
		record->flags = fits ? CAPTURE_USER | CAPTURE_COMPLETE : CAPTURE_USER;
	}
	if (!stacks.left_top || record->stack_size > room / 2)
		return 0;
	bool fits = stacks.left_top - stacks.left_start <= room / 2;
	record->interrupted_address = stacks.left_start;
	record->interrupted_size = fits ? stacks.left_top - stacks.left_start : room / 2;
	record->flags = fits ? CAPTURE_USER | CAPTURE_COMPLETE : CAPTURE_USER;
	return 0;
}

// Adds the current task's user registers to the scratch's record, and plans which stacks to copy.
__noinline int capture_user(__u32 slot, __u64 room)
{
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch)
		return 0;
	struct capture_record *record = (struct capture_record *)&scratch->head;
	struct task_struct *task = bpf_get_current_task_btf();
	if (!capture_registers(task, record))
		return 0;
	if (has_met_uprobes(task))
		leave_uprobe(task, record);
	__u64 sp = record->registers[STACK_POINTER];
	record->stack_size = measure_stack(task, record, sp, room);
	// Two calls side by side: nested, they would take more than BPF's 512 bytes of stack.
	int goroutine_depth = KNOWS_GOROUTINES ? find_current_goroutine() : 0;
	if (goroutine_depth)
		measure_go_stacks(slot, room, goroutine_depth);
	measure_signal_stack(task, record, room / 2);

	if (bpf_probe_read_user(record->code, sizeof(record->code), (void *)record->ip) == 0)
		record->flags |= CAPTURE_CODE;
	if (CAPTURE_RED_ZONE_SIZE &&
	    bpf_probe_read_user(record->red_zone, CAPTURE_RED_ZONE_SIZE, (void *)(sp - CAPTURE_RED_ZONE_SIZE)) == 0)
		record->flags |= CAPTURE_RED_ZONE;
	return 0;
}

// Copies the planned stacks into the scratch.
__noinline int copy_stacks(__u32 slot)
{
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch)
		return 0;
	struct capture_record *record = (struct capture_record *)&scratch->head;
	if (!(record->flags & CAPTURE_USER))
		return 0;
	__u64 start = record->kernel_frame_count * sizeof(__u64);
	record->unread_end = copy_pages(slot, start, record->registers[STACK_POINTER], record->stack_size);
	if (record->interrupted_size)
		record->unread_end = copy_interrupted_pages(slot, start + record->stack_size,
							    record->interrupted_address, record->interrupted_size);
	if (CALL_PUSHES_RETURN_ADDRESS)
		undo_return_probes(slot);
	return 0;
}

static __always_inline void describe_managed_thread(struct managed_thread *thread, struct task_struct *task,
						    const struct bpf_record_header *header,
						    const struct context_layout *layout)
{
	*thread = (struct managed_thread){ .thread_pointer = thread_pointer(task),
					   .pid = header->pid,
					   .tid = header->tid,
					   .inner_pid = innermost_id(task->group_leader->thread_pid),
					   .inner_tid = innermost_id(task->thread_pid) };
	if (layout)
		thread->layout = *layout;
}

// Adds the current task's activity to the scratch's record.
__noinline int capture_activity(__u32 slot)
{
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	if (!scratch)
		return 0;
	struct capture_record *record = (struct capture_record *)&scratch->head;
	const struct context_layout *layout = bpf_map_lookup_elem(&context_layouts, &record->header.pid);
	if (!layout || !(record->flags & CAPTURE_USER))
		return 0;
	struct managed_thread thread;
	describe_managed_thread(&thread, bpf_get_current_task_btf(), &record->header, layout);
	if (read_thread_activity(&thread, record->activity_id))
		record->flags |= CAPTURE_ACTIVITY;
	return 0;
}

// The recorder polls on a timer, so it is woken only when a ring passes a quarter full.
static __always_inline __u64 wake_flag(__u64 used, __u64 size)
{
	// Without a branch, which would double the verifier's work for each size of record.
	__u64 quarter = ring_size / 4,
	      passes = (used - quarter) & (quarter - 1 - (used + size + BPF_RINGBUF_HDR_SZ + 8));
	barrier_var(passes);
	return BPF_RB_NO_WAKEUP + (passes >> 63) * (BPF_RB_FORCE_WAKEUP - BPF_RB_NO_WAKEUP);
}

static __always_inline long ring_send(void *ring, __u64 used, void *record, __u64 size)
{
	return bpf_ringbuf_output(ring, record, size, wake_flag(used, size));
}

static __always_inline int send_in_room(void *ring, const struct capture_record *record, __u64 size, __u64 used,
					__u64 room)
{
	CAPTURE_HEAD *head = bpf_ringbuf_reserve(ring, sizeof(*head) + room, 0);
	if (!head)
		return 0;
	bpf_probe_read_kernel(head, sizeof(*head), record);
	bool is_read = bpf_probe_read_user(head + 1, size, (void *)record->registers[STACK_POINTER]) == 0;
	__u64 flag = wake_flag(used, sizeof(*head) + room);
	if (is_read)
		bpf_ringbuf_submit(head, flag);
	else
		bpf_ringbuf_discard(head, flag);
	return is_read;
}

// The verifier takes only a constant as the size to reserve. If sizes share their code, as in a loop, that of Linux 7.3
// goes through the whole program seven times. The asm keeps the compiler from joining the copies.
#define TRY_ROOM(room)                                                      \
	if (size <= (room)) {                                               \
		int is_sent = send_in_room(ring, record, size, used, room); \
		asm volatile("" : "+r"(is_sent) : "i"(room));               \
		return is_sent;                                             \
	}
// These search by halves, since each comparison lies in another cache line.
#define TRY_TWO_ROOMS(first, step)                         \
	if (size <= (first) + (step)) {                    \
		TRY_ROOM(first) TRY_ROOM((first) + (step)) \
	}
#define TRY_FOUR_ROOMS(first, step)                                                  \
	if (size <= (first) + 3 * (step)) {                                          \
		TRY_TWO_ROOMS(first, step) TRY_TWO_ROOMS((first) + 2 * (step), step) \
	}
#define TRY_EIGHT_ROOMS(first, step)                                                   \
	if (size <= (first) + 7 * (step)) {                                            \
		TRY_FOUR_ROOMS(first, step) TRY_FOUR_ROOMS((first) + 4 * (step), step) \
	}

// Sends the scratch's record with one stack, which goes straight into the ring. Returns 0 if it has sent nothing.
__noinline int send_without_copy(__u32 slot)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct capture_scratch *scratch = bpf_map_lookup_elem(&scratches, &slot);
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!scratch || !ring)
		return 0;
	const struct capture_record *record = (struct capture_record *)&scratch->head;
	if (record->kernel_frame_count || record->interrupted_size || !record->stack_size ||
	    has_met_uprobes(bpf_get_current_task_btf()))
		return 0;
	__u64 size = record->stack_size, used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	TRY_EIGHT_ROOMS(512, 512);
	TRY_EIGHT_ROOMS(4608, 512);
	TRY_EIGHT_ROOMS(9216, 1024);
	TRY_EIGHT_ROOMS(20480, 4096);
	TRY_FOUR_ROOMS(53248, 4096);
	return 0;
}

static __always_inline void capture_kernel(void *context, struct capture_scratch *scratch)
{
	struct capture_record *record = (struct capture_record *)&scratch->head;
	long size = bpf_get_stack(context, scratch->data, KERNEL_FRAMES_SIZE, 0);
	record->kernel_frame_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

// Adds the current task's user registers to its record, and plans the copy of its stack.
static __always_inline void plan_capture(__u32 slot, void *ring)
{
	// As the ring fills, copies get shorter; only then are records dropped.
	__u64 room = (ring_size - bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA)) / 8;
	capture_user(slot, room < CAPTURE_MAX_STACK ? room : CAPTURE_MAX_STACK);
	if (reads_activities)
		capture_activity(slot);
}

// Sends the record with the stacks that were planned. Returns a negative number if the ring had no room.
static __always_inline long send_capture(struct capture_scratch *scratch, __u32 slot, void *ring)
{
	struct capture_record *record = (struct capture_record *)&scratch->head;
	if (send_without_copy(slot))
		return 0;
	copy_stacks(slot);
	__u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	__u64 size = sizeof(scratch->head) + record->kernel_frame_count * sizeof(__u64) + record->stack_size +
		     record->interrupted_size;
	__u64 scratch_size = sizeof(*scratch) - CAPTURE_MAX_STACK + CAPTURE_STACK_LIMIT(ring_size);
	barrier_var(size);
	return size > scratch_size ? -1 : ring_send(ring, used, scratch, size);
}

static __always_inline long capture_user_and_send(struct capture_scratch *scratch, __u32 slot, void *ring)
{
	plan_capture(slot, ring);
	return send_capture(scratch, slot, ring);
}
