// The few kernel fields that the programs read. libbpf finds their real offsets in the running kernel's BTF.
#pragma once
#include <linux/types.h>

#define PF_IO_WORKER 0x00000010
#define PF_KTHREAD 0x00200000
#define MAX_PID_NS_LEVEL 32

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	unsigned long start_code;
	unsigned long start_stack;
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
	int group_exit_code;
};

struct thread_struct {
	unsigned long fsbase; // x86-64
	struct {
		unsigned long tp_value;
	} uw; // arm64
};

struct task_struct {
	unsigned int flags;
	int exit_code;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct thread_struct thread;
};

#pragma clang attribute pop
