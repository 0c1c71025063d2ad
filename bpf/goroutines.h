// Where the stacks of a thread of a Go program lie. The runtime works on the thread's own stack for the collector, C
// code and the vDSO, and the callers are then on the goroutine's. The layouts are g and m in Go's runtime/runtime2.go.
#pragma once
#include "bpf/arch.h"

#define GO_SIGNAL_STACK_SIZE 32768
#define GO_SEARCHED_STORAGE_SIZE 512
#define GO_THREAD_GOROUTINE_OFFSET 184 // From Go 1.25 on. Before, it was one word further.
#define GO_THREAD_STORAGE_END 256

struct goroutine {
	__u64 low, high; // Of its stack.
	__u64 unused[4];
	__u64 thread;
	__u64 saved_sp;
};

struct go_stacks {
	__u64 top;		    // Of the stack that holds the stack pointer; 0 if libc has made that.
	__u64 left_start, left_top; // The goroutine's frames, if the thread is on another stack.
};

// Returns the address that it found, or 0.
static __always_inline __u64 follow_to_goroutine(__u64 place, struct goroutine *ret)
{
	__u64 address = 0;
	bpf_probe_read_user(&address, sizeof(address), (void *)place);
	// A read that faults is slow, and the word may be any number.
	if (address < 65536 || address >> 47 || address % sizeof(__u64) ||
	    bpf_probe_read_user(ret, sizeof(*ret), (void *)address))
		return 0;
	return ret->low && ret->low < ret->high && ret->thread > 65536 ? address : 0;
}

// The running goroutine is a thread-local variable, below those of the program's C code. Returns how far below the
// thread pointer, or 0.
__noinline int find_current_goroutine(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	// Go gives each thread such a signal stack, so other programs seldom pay for the search.
	if (task->sas_ss_size != GO_SIGNAL_STACK_SIZE)
		return 0;
	__u64 storage_end = thread_pointer(task);
	for (int depth = sizeof(__u64); depth <= GO_SEARCHED_STORAGE_SIZE; depth += sizeof(__u64)) {
		struct goroutine current, system;
		if (follow_to_goroutine(storage_end - depth, &current) &&
		    follow_to_goroutine(current.thread, &system) && system.thread == current.thread)
			return depth;
	}
	return 0;
}

// Takes the result of find_current_goroutine.
static __always_inline bool find_go_stacks(struct task_struct *task, __u64 depth, __u64 sp, struct go_stacks *ret)
{
	struct goroutine current, system;
	__u64 current_address = follow_to_goroutine(thread_pointer(task) - depth, &current);
	if (!current_address)
		return false;
	__u64 thread = current.thread, system_address = follow_to_goroutine(thread, &system);
	if (!system_address)
		return false;
	*ret = (struct go_stacks){ 0 };
	if (current_address != system_address && sp >= current.low && sp < current.high) {
		ret->top = current.high;
		return true;
	}
	if (thread_pointer(task) - thread < GO_THREAD_STORAGE_END && sp >= system.low && sp < system.high)
		ret->top = system.high;
	// To call the vDSO, the runtime moves only the stack pointer, and saves it elsewhere.
	if (current_address != system_address) {
		ret->left_start = current.low;
		ret->left_top = current.high;
		return true;
	}
	for (int i = 0; i < 2; i++) {
		if (follow_to_goroutine(thread + GO_THREAD_GOROUTINE_OFFSET + i * sizeof(__u64), &current) &&
		    current.thread == thread && current.saved_sp >= current.low && current.saved_sp < current.high) {
			ret->left_start = current.saved_sp;
			ret->left_top = current.high;
			break;
		}
	}
	return true;
}
