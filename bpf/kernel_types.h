// The few kernel fields that the programs read. libbpf finds their real offsets in the running kernel's BTF.
#pragma once
#include <linux/types.h>

#define PF_IDLE 0x2
#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_KTHREAD 0x00200000
#define TASK_RUNNING 0
#define TASK_INTERRUPTIBLE 1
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

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct return_instance {
	unsigned long stack;
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	unsigned long vaddr, xol_vaddr;
	struct return_instance *return_instances;
};

struct vm_area_struct {
	struct file *vm_file;
};

struct mm_struct {
	struct uprobes_state uprobes_state; // With CONFIG_UPROBES.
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

struct pt_regs {
	unsigned long sp;
	unsigned long orig_ax; // x86-64
	unsigned long ip, ax, bp, di, si, dx, cx, r10;
	__u64 regs[31]; // arm64
	__u64 pc;
	int syscallno;
};

struct thread_info {
	unsigned long flags;
	__u32 status; // x86-64
};

struct hrtimer {
	__s64 _softexpires;
};

struct hw_perf_event {
	struct hrtimer hrtimer;
	__u64 interrupts;
};

struct perf_event {
	struct hw_perf_event hw;
};

// What the context of a perf_event program really is. Read it only with probes.
struct bpf_perf_event_data_kern {
	struct pt_regs *regs;
	struct perf_event *event;
};

// These fields exist with CONFIG_CFS_BANDWIDTH.
struct cfs_rq {
	int throttle_count;
	__u64 throttled_clock_pelt_time;
	__u64 throttled_clock_task_time; // Its name before Linux 5.19.
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct task_struct {
	unsigned int __state; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's name.
	void *stack;
	int on_cpu;
	struct sched_entity se;
	_Bool throttled; // From Linux 6.18.
	unsigned in_iowait : 1;
	unsigned long nvcsw, nivcsw;
	char comm[16];
	unsigned int flags;
	int exit_code;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	unsigned long sas_ss_sp, sas_ss_size;
	struct uprobe_task *utask; // With CONFIG_UPROBES.
	struct thread_struct thread;
	struct thread_info thread_info;
	struct files_struct *files;
	struct fs_struct *fs;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
