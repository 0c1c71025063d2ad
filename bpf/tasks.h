// A task's ids as the recorder sees them, and whether the task is recorded.
#pragma once
#include <stdbool.h>

#include "bpf/arch.h"

#include <bpf/bpf_core_read.h>

const volatile __u32 recorder_pid_namespace; // The namespace's inode number.
const volatile bool all_are_targets;

// How deep the recorder's PID namespace is nested, learnt from the first task that is seen in it.
int recorder_level = -1;

// The recorder changes this map through mmap, because a system call on a map would make the kernel
// skip samples meanwhile.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, PID_LIMIT / TARGETS_PER_WORD);
	__type(key, __u32);
	__type(value, __u64);
} targets SEC(".maps");

static __always_inline struct upid *id_at_level(struct pid *pid, __u32 level)
{
	// The cast changes no value. Linux 6.1 adds only bounded offsets to a pointer, and takes a product as
	// unbounded.
	return (struct upid *)((char *)&pid->numbers[0] + (__u16)(level * bpf_core_type_size(struct upid)));
}

static __always_inline bool is_recorders_level(struct pid *pid, __u32 level)
{
	struct upid *id = id_at_level(pid, level);
	return BPF_CORE_READ(id, ns, ns.inum) == recorder_pid_namespace;
}

// The task's id in the recorder's namespace; 0 for an idle task and for one outside that namespace.
// bpf_get_ns_current_pid_tgid would fail for tasks of nested namespaces. This reads only by probes.
static __noinline __u32 find_visible_id(struct pid *pid, int depth)
{
	for (int level = 0; recorder_level < 0 && level <= depth && level <= MAX_PID_NS_LEVEL; level++)
		if (is_recorders_level(pid, level))
			recorder_level = level;
	int level = recorder_level;
	if (level < 0 || level > depth || (level > 0 && !is_recorders_level(pid, level)))
		return 0;
	struct upid *id = id_at_level(pid, level);
	return BPF_CORE_READ(id, nr);
}

static __always_inline __u32 visible_id(struct pid *pid)
{
	if (!pid)
		return 0;
	return recorder_level ? find_visible_id(pid, pid->level) : (__u32)pid->numbers[0].nr;
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return visible_id(task->group_leader->thread_pid);
}

// For a thread of a process that is visible.
static __always_inline __u32 visible_thread_id(struct pid *pid)
{
	__u32 level = recorder_level;
	struct upid *id = id_at_level(pid, level);
	return level ? BPF_CORE_READ(id, nr) : pid->numbers[0].nr;
}

static __always_inline __u32 innermost_id(struct pid *pid)
{
	struct upid *id = id_at_level(pid, BPF_CORE_READ(pid, level));
	return BPF_CORE_READ(id, nr);
}

static __always_inline __u64 *target_word(__u32 pid)
{
	__u32 index = pid / TARGETS_PER_WORD;
	return bpf_map_lookup_elem(&targets, &index);
}

static __always_inline bool has_target_bit(__u32 pid, __u64 bit)
{
	__u64 *word = target_word(pid);
	return word && *word >> TARGET_SHIFT(pid) & bit;
}

static __always_inline bool is_target(__u32 pid)
{
	return pid && (all_are_targets || has_target_bit(pid, TARGET_ITSELF));
}

// The pid may have been a target's before, so its bits are set either way.
static __always_inline void inherit_target(__u32 pid, __u32 parent_pid)
{
	__u64 *word = target_word(pid), bits = (TARGET_ITSELF | TARGET_CHILDREN) << TARGET_SHIFT(pid);
	if (!word)
		return;
	__u64 wanted = has_target_bit(parent_pid, TARGET_CHILDREN) ? bits : 0, change = wanted - (*word & bits);
	if (!change)
		return;
	atomic_add(word, change);
	// If the recorder has just made it a target too, the sum has carried into the next pid's bits.
	if (wanted && (read_once(*word) & bits) != wanted)
		atomic_add(word, -change);
}

// Whether an address of the stack that is in use lies on the task's kernel stack. Interrupts have stacks of their own.
static __always_inline bool is_on_own_stack(struct task_struct *task, const void *address)
{
	return address >= task->stack && address <= (void *)bpf_task_pt_regs(task);
}

static __always_inline void fill_header(struct bpf_record_header *header, enum bpf_record_type type, __u32 pid,
					struct task_struct *task)
{
	header->time_ns = bpf_ktime_get_ns();
	header->pid = pid;
	header->tid = pid ? visible_thread_id(task->thread_pid) : 0;
	header->cpu = bpf_get_smp_processor_id();
	header->type = type;
}
