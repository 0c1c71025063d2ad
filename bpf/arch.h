// Everything in the BPF programs that depends on the CPU.
#pragma once
#include <linux/bpf.h>

#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf/kernel_types.h"
#include "bpf/records.h"

#define SYSTEM_CALL_WORDS 4 // The arguments that are read.

// The only atomic operation that arm64 has before Linux 5.18 is an addition without a result. Clang 20 makes a fetch of
// every __sync_fetch_and_add.
#define atomic_add(pointer, amount) ((void)__atomic_fetch_add(pointer, amount, __ATOMIC_RELAXED))
#define read_once(variable) (*(const volatile typeof(variable) *)&(variable))

// A thread at a uprobe.
struct probed_frame {
	__u64 ip, sp, frame_pointer;
	__u64 arguments[4], result;
};

#if defined(__TARGET_ARCH_x86)

#define STACK_POINTER 7
#define CONTEXT_REGISTERS 21 // The words of bpf_user_pt_regs_t.
#define CONTEXT_IP 16
#define CALL_PUSHES_RETURN_ADDRESS true
#define KNOWS_GOROUTINES true

// The ucontext_t in a signal frame: its alignment, the least room that it takes with the saved vector registers, and
// where it holds the stack pointer.
#define SIGNAL_CONTEXT_ALIGNMENT 64
#define SIGNAL_CONTEXT_MIN_SIZE 960
#define SIGNAL_CONTEXT_SP 160

struct saved_registers {
	__u64 r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, orig_rax, rip, cs, flags, rsp;
};

// Fills in the registers with which the task entered the kernel.
static __always_inline long read_user_registers(struct task_struct *task, struct capture_record *record)
{
	struct saved_registers r;
	long rc = bpf_probe_read_kernel(&r, sizeof(r), (void *)bpf_task_pt_regs(task));
	__u64 *out = record->registers;
	out[0] = r.rax, out[1] = r.rdx, out[2] = r.rcx, out[3] = r.rbx;
	out[4] = r.rsi, out[5] = r.rdi, out[6] = r.rbp, out[7] = r.rsp;
	out[8] = r.r8, out[9] = r.r9, out[10] = r.r10, out[11] = r.r11;
	out[12] = r.r12, out[13] = r.r13, out[14] = r.r14, out[15] = r.r15;
	record->ip = r.rip;
	return rc;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

// An interrupt of user code stays on the task's own stack. It leaves no number of a system call; nor does a fault.
static __always_inline bool may_be_interrupt_on_own_stack(struct task_struct *task, struct pt_regs *user)
{
	return !(task->flags & PF_KTHREAD) && (long)user->orig_ax < 0;
}

static __always_inline long system_call_number(const struct pt_regs *user)
{
	return (int)user->orig_ax;
}

static __always_inline void read_system_call_arguments(const struct pt_regs *user, __u64 *words)
{
	words[0] = user->di, words[1] = user->si, words[2] = user->dx, words[3] = user->r10;
}

static __always_inline bool is_in_32_bit_call(const struct task_struct *task)
{
	return task->thread_info.status & 2; // TS_COMPAT
}

static __always_inline struct probed_frame read_probed_frame(const struct pt_regs *user)
{
	return (struct probed_frame){
		user->ip, user->sp, user->bp, { user->di, user->si, user->dx, user->cx }, user->ax
	};
}

static __always_inline __u64 return_address_at_entry(const struct pt_regs *user)
{
	__u64 address = 0;
	bpf_probe_read_user(&address, sizeof(address), (void *)user->sp);
	return address;
}

#elif defined(__TARGET_ARCH_arm64)

#define STACK_POINTER 31
#define CONTEXT_REGISTERS 34
#define CONTEXT_IP 32
#define CALL_PUSHES_RETURN_ADDRESS false
#define KNOWS_GOROUTINES false

#define SIGNAL_CONTEXT_ALIGNMENT 16
#define SIGNAL_CONTEXT_MIN_SIZE 4560
#define SIGNAL_CONTEXT_SP 432

static __always_inline long read_user_registers(struct task_struct *task, struct capture_record *record)
{
	// x0 to x30, sp and pc lie in DWARF's order already.
	const __u64 *saved = (const __u64 *)bpf_task_pt_regs(task);
	return bpf_probe_read_kernel(record->registers, sizeof(record->registers), saved)
		       ?: bpf_probe_read_kernel(&record->ip, sizeof(record->ip), saved + CAPTURE_REGISTERS);
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

static __always_inline bool may_be_interrupt_on_own_stack(struct task_struct *task, struct pt_regs *user)
{
	(void)task, (void)user;
	return false;
}

static __always_inline long system_call_number(const struct pt_regs *user)
{
	return user->syscallno;
}

static __always_inline void read_system_call_arguments(const struct pt_regs *user, __u64 *words)
{
	words[0] = user->regs[0], words[1] = user->regs[1], words[2] = user->regs[2], words[3] = user->regs[3];
}

static __always_inline bool is_in_32_bit_call(const struct task_struct *task)
{
	return task->thread_info.flags & 1 << 22; // TIF_32BIT
}

static __always_inline struct probed_frame read_probed_frame(const struct pt_regs *user)
{
	return (struct probed_frame){ user->pc,
				      user->sp,
				      user->regs[29],
				      { user->regs[0], user->regs[1], user->regs[2], user->regs[3] },
				      user->regs[0] };
}

static __always_inline __u64 return_address_at_entry(const struct pt_regs *user)
{
	return user->regs[30];
}

#endif
