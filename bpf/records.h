// What the BPF programs and the recorder share: the records in the rings, and the maps that both sides touch.
#pragma once
#include <linux/types.h>

#define CAPTURE_MAX_STACK (256 * 1024)
#define CAPTURE_MAX_KERNEL_FRAMES 127
#define CAPTURE_CODE_SIZE 32
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define CAPTURE_REGISTERS 32
#else
#define CAPTURE_REGISTERS 16
#endif

#define PID_LIMIT (4 * 1024 * 1024) // The kernel's PID_MAX_LIMIT. The target map has a bit for each pid.

enum record_type {
	RECORD_SAMPLE,	     // struct capture_record
	RECORD_NESTED_TASK,  // struct task_record: a new thread of a nested PID namespace, and its id in there.
	RECORD_PROCESS_EXIT, // struct task_record: the last thread is exiting, with this wait status.
};

// Ids are those of the recorder's PID namespace.
struct record_header {
	__u64 time_ns;
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 type;
};

struct task_record {
	struct record_header header;
	__u64 value;
};

enum capture_flags {
	CAPTURE_USER = 1 << 0,	   // The thread has user registers.
	CAPTURE_COMPLETE = 1 << 1, // The copy reaches the top of the stack.
	CAPTURE_CODE = 1 << 2,
};

// Followed by the kernel's frames, leaf first, and then by the user stack from the stack pointer upwards.
struct capture_record {
	struct record_header header;
	__u16 flags;
	__u16 kernel_frame_count;
	__u32 stack_size;
	__u64 ip;
	__u64 registers[CAPTURE_REGISTERS]; // In DWARF's order.
	__u8 code[CAPTURE_CODE_SIZE];	    // From ip on.
};

// One for each CPU, a cache line long.
struct cpu_counters {
	__u64 lost_samples;
	__u64 padding[7];
};
