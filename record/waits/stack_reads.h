// Copies the user stacks of threads that are off the CPU. Reading another process's memory can block, so each read is
// a job. The thread may run meanwhile: the caller must know that it did not, before it trusts the copy.
#pragma once
#include "base/buffer.h"
#include "base/jobs.h"
#include "bpf/records.h"
#include "dotnet/lock_owner.h"
#include "events/gaps.h"
#include "unwind/capture.h"

struct stack_read {
	struct job job;
	struct stack_reads *reads; // NULL once nobody waits for it.
	LIST_ENTRY(stack_read) link;
	pid_t tid;
	size_t max_size;
	struct managed_thread managed;
	bool is_dotnet;

	bool is_blocked; // Whether /proc showed the thread as blocked. Only stack_reads_from_proc sets it.
	bool is_denied;
	struct capture capture;
	void *bytes;
	struct lock_owner lock; // As of the job's start, or later.
};

// Fill in the first four members; the rest starts as zeros.
struct stack_reads {
	struct jobs *jobs;
	struct gaps *gaps;
	// Called on the recording's thread, and takes over the read. A stack that could not be read has the size 0.
	void (*done)(void *context, struct stack_read *read);
	void *context;
	bool was_denied;
	LIST_HEAD(, stack_read) unfinished;
};

// Copies the stack for a capture that already has its registers and the stack's size, and finds its activity and, in a
// .NET process, the lock that it waits for.
void stack_reads_from_capture(struct stack_reads *reads, const struct managed_thread *thread, bool is_dotnet,
			      const struct capture *capture);
// Gets the instruction and stack pointers from /proc, and copies the stack. Without the other registers, it may unwind
// as truncated.
void stack_reads_from_proc(struct stack_reads *reads, pid_t pid, pid_t tid);
// Cancels the unfinished reads: `done` is not called for them.
void stack_reads_cancel(struct stack_reads *reads);

void stack_read_destroy(struct stack_read *read);
