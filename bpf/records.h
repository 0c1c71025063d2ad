// What the BPF programs and the recorder share: the records in the rings, and the maps that both sides touch.
#pragma once
#include <linux/types.h>

#define CAPTURE_MAX_STACK (256 * 1024)
// No copy takes more than an eighth of its ring.
#define CAPTURE_STACK_LIMIT(ring_size) ((ring_size) / 8 < CAPTURE_MAX_STACK ? (ring_size) / 8 : CAPTURE_MAX_STACK)
#define CAPTURE_MAX_KERNEL_FRAMES 127
#define CAPTURE_CODE_SIZE 32
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define CAPTURE_REGISTERS 32
#define CAPTURE_RED_ZONE_SIZE 0
#else
#define CAPTURE_REGISTERS 16
#define CAPTURE_RED_ZONE_SIZE 128
#endif

#define PID_LIMIT (4 * 1024 * 1024) // The kernel's PID_MAX_LIMIT.
#define TASK_RING_SIZE (512 * 1024)

// The map of targets has these two bits for each pid.
#define TARGET_ITSELF 1ULL
#define TARGET_CHILDREN 2ULL
#define TARGETS_PER_WORD 32
#define TARGET_SHIFT(pid) ((pid) % TARGETS_PER_WORD * 2)

enum bpf_record_type {
	RECORD_SAMPLE,	     // struct sample_record
	RECORD_NEW_PROCESS,  // struct task_record: sent only to wake the recorder.
	RECORD_NESTED_TASK,  // struct task_record: a new thread of a nested PID namespace, and its id in there.
	RECORD_PROCESS_EXIT, // struct task_record: the last thread is exiting, with this wait status.
	RECORD_WAIT,	     // struct wait_record
	RECORD_CALL,	     // struct call_record, in call_records.h
	RECORD_CALL_STACK,   // struct call_stack_record
	RECORD_SHORT_WAITS,  // struct short_waits_record
	RECORD_IO,	     // struct io_record, in io_records.h
	RECORD_NATIVE_BLOCK, // struct native_block_record, in native_records.h
	RECORD_NATIVE_FREED, // struct native_change_record, like the next two.
	RECORD_NATIVE_MAPPED,
	RECORD_NATIVE_UNMAPPED,
};

// Ids are those of the recorder's PID namespace.
struct bpf_record_header {
	__u64 time_ns;
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 type;
};

struct task_record {
	struct bpf_record_header header;
	__u64 value;
};

enum capture_flags {
	CAPTURE_USER = 1 << 0,	   // The thread has user registers.
	CAPTURE_COMPLETE = 1 << 1, // The copy reaches the top of the stack.
	CAPTURE_CODE = 1 << 2,
	CAPTURE_RED_ZONE = 1 << 3,
	CAPTURE_ACTIVITY = 1 << 4,
};

#define MAX_CONTEXT_LAYOUTS 1024

// The offsets on the way that bpf/managed_context.h takes, in one .NET process.
struct context_layout {
	__s16 table;	     // From the thread pointer.
	__u16 block;	     // In that table.
	__u16 native_thread; // In that block.
	__u16 tid, handle;   // In the native Thread. The handle's is never 0.
	__u16 back_pointer;  // In the managed Thread.
};

struct managed_thread {
	__u64 thread_pointer;
	__u32 pid, tid, inner_pid, inner_tid;
	struct context_layout layout; // Zeros if it is unknown.
	__u32 padding;
};

// Followed by the kernel's frames, leaf first, and then by the user stack from the stack pointer upwards. If that
// is a signal handler's own stack, or one that Go has moved to from a goroutine's, the one that was interrupted comes
// last, and CAPTURE_COMPLETE and unread_end describe that one.
struct capture_record {
	struct bpf_record_header header;
	__u16 flags;
	__u16 kernel_frame_count;
	__u32 stack_size;
	__u32 interrupted_size;
	__u32 unread_end; // Up to this offset, the copy may have zeros in place of pages that were not in memory.
	__u64 interrupted_address;
	__u64 ip;
	__u32 activity_id[4];		      // Of the .NET activity that the thread works for.
	__u64 registers[CAPTURE_REGISTERS];   // In DWARF's order.
	__u8 code[CAPTURE_CODE_SIZE];	      // The machine code from ip on.
	__u8 red_zone[CAPTURE_RED_ZONE_SIZE]; // What lies just below the stack pointer.
};

// It is followed by what follows a capture_record.
struct sample_record {
	struct capture_record capture;
	// Both are 0 unless the stack lies beneath the thread pointer. The key tells runs of programs apart.
	__u64 thread_pointer, program_key;
};

// A table holds a key plus the number of bytes beneath that program's thread pointers which need not be copied.
#define THREAD_DATA_SLOTS 256
#define THREAD_DATA_SLOT(program_key) ((program_key) >> 56)
#define THREAD_DATA_SIZE_MASK 0xffffULL

// A preempted or throttled thread is runnable throughout its wait.
enum wait_kind {
	WAIT_PREEMPTED,
	WAIT_THROTTLED,
	WAIT_SLEEPING,
	WAIT_DISK,
};

#define TASK_NAME_SIZE 16
#define SHORT_WAITS_INTERVAL_NS 1000000000ULL
#define LONG_WAIT_NS 10000000ULL // No wait of this length is ever left out.
#define SAMPLED_WAIT_NS 40000000ULL

// The task that woke or preempted a thread. It is all zeros if that is unknown, or was an interrupt.
struct other_task {
	__u32 pid;
	__u32 tid;
	char name[TASK_NAME_SIZE];
};

struct thread_wait {
	__u64 start_ns;	   // 0 for no wait.
	__u64 runnable_ns; // Since when the thread has wanted a CPU; 0 while it does not.
	struct other_task other;
	__u32 kind;
	__u32 is_sampled; // It stands for SAMPLED_WAIT_NS of waits like it.
};

struct short_waits {
	__u64 count;
	__u64 total_ns;
};

// A thread's short waits since its last such record.
struct short_waits_record {
	struct bpf_record_header header;
	struct short_waits totals;
};

// A wait that ends at the header's time. It is followed by what follows a capture_record.
struct wait_record {
	struct capture_record capture;
	struct thread_wait wait;
	__u64 tracing_frames; // How many kernel frames at the leaf belong to the call of the BPF program.
};

// What the task iterator tells of a thread that is off the CPU. It has no copy of the user stack, only its size.
struct open_wait_record {
	struct wait_record record;
	struct short_waits short_waits;
	struct managed_thread managed;
	char name[TASK_NAME_SIZE];
	__u64 kernel_frames[CAPTURE_MAX_KERNEL_FRAMES];
};

#define MAX_DYNAMIC_FIELDS 8

// What the relay needs to find the end of a tracepoint's records.
struct relayed_tracepoint {
	__u16 id;
	__u16 fixed_size;
	__u16 system_wide; // Also relay it while other processes or the recorder run.
	__u16 dynamic_count;
	struct {
		__u16 offset; // Where the field's location is,
		__u16 base;   // and from where that counts.
	} dynamic[MAX_DYNAMIC_FIELDS];
};

// A timer with a round period keeps step with the scheduler's tick, and so always favours the same side of a switch:
// threads that shared a CPU were off by up to 9 %. So the timers run fast by one part in this many, and as many samples
// are left out again. Each that remains stands for exactly the period that was asked for.
#define TIMER_DRIFT 256
// Whether to leave a sample out, given a count of the samples so far. Half-way, so that short counts are not biased.
#define IS_SPARE_SAMPLE(count) ((count) % TIMER_DRIFT == TIMER_DRIFT / 2)

// What the kernel has left out of the samples so far; bpf/timer.h tells how.
struct timer_losses {
	__u64 throttle_count, throttled_ns;
	__u64 skip_count, skipped_samples;
};

// The counters of one CPU, padded to a cache line.
struct cpu_counters {
	__u64 lost;
	__u64 scratch_number;	   // Set by the recorder. It counts from 1, and is 0 for a CPU that has no scratch.
	__u64 idle_throttle_count; // How often the kernel has stopped the timer for the idle task.
	__u64 waits_paid_ns;	   // The time by which the waits sent so far would have come at their steady rate.
	__u64 idle_since_ns;	   // 0 unless it is idle and waits are behind their steady rate.
	__u64 socket_calls;	   // The targets' calls that the programs for I/O leave out: on sockets and pipes.
	__u64 open_calls;	   // The calls that those have seen begin here, less those that they have seen end.
	__u64 padding;
};
