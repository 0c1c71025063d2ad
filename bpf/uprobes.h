// What other tools' uprobes do to a thread. The kernel runs a probed instruction in a page of its own, and a uretprobe
// replaces a return address with the trampoline at the start of that page. See kernel/events/uprobes.c.
#pragma once
#include "bpf/arch.h"

#include <bpf/bpf_core_read.h>

#define MAX_URETPROBE_DEPTH 64 // The kernel's.
#define MAX_INSTRUCTION_SIZE 15
#define TRAMPOLINE_SIZE 128
#define TRAMPOLINE_PUSHES 3
#define BREAKPOINT 0xcc

static __always_inline bool has_met_uprobes(struct task_struct *task)
{
	return bpf_core_field_exists(task->utask) && task->utask;
}

static __always_inline __u64 uprobe_page(struct task_struct *task)
{
	return BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
}

// If the thread is in the middle of a probe, gives the record the place in the program for which that stands.
static __always_inline void leave_uprobe(struct task_struct *task, struct capture_record *record)
{
	struct uprobe_task *state = BPF_CORE_READ(task, utask);
	__u64 ip = record->ip, moved_to = BPF_CORE_READ(state, xol_vaddr);
	if (ip - moved_to <= MAX_INSTRUCTION_SIZE) {
		record->ip = BPF_CORE_READ(state, vaddr) + (ip - moved_to);
		return;
	}
	if (!CALL_PUSHES_RETURN_ADDRESS)
		return;
	if (ip - uprobe_page(task) < TRAMPOLINE_SIZE) {
		// The function has returned. Once the kernel has dealt with that, the first call in the list is
		// another.
		struct return_instance *call = BPF_CORE_READ(state, return_instances);
		__u64 sp = BPF_CORE_READ(call, stack) + sizeof(__u64);
		if (call && sp - record->registers[STACK_POINTER] <= TRAMPOLINE_PUSHES * sizeof(__u64)) {
			record->ip = BPF_CORE_READ(call, orig_ret_vaddr);
			record->registers[STACK_POINTER] = sp;
		}
		return;
	}
	// The trap leaves ip behind the breakpoint, until the kernel moves it back. The instruction there has not run.
	__u8 code[2];
	if (record->kernel_frame_count && bpf_probe_read_user(code, sizeof(code), (void *)(ip - 1)) == 0 &&
	    code[0] == BREAKPOINT && code[1] != BREAKPOINT)
		record->ip = ip - 1;
}
