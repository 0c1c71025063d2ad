// Copies the user stacks of threads that are off the CPU. Reading another process's memory can block, so each read is
// a job. The thread may run meanwhile: the caller must know that it did not, before it trusts the copy.
#pragma once
#include "base/buffer.h"
#include "base/jobs.h"
#include "unwind/capture.h"

struct stack_read {
	struct job job;
	struct stack_reads *reads; // NULL once nobody waits for it.
	LIST_ENTRY(stack_read) link;
	pid_t tid;
	size_t max_size;

	bool is_blocked; // What /proc said, if it was asked.
	struct capture capture;
	void *bytes;
};

// Fill in the first three members; the rest starts as zeros.
struct stack_reads {
	struct jobs *jobs;
	// On the recording's thread. It takes over the read. A stack that could not be read has the size 0.
	void (*done)(void *context, struct stack_read *read);
	void *context;
	LIST_HEAD(, stack_read) unfinished;
};

// Completes a capture that has its registers, and the size of the stack.
void stack_reads_from_capture(struct stack_reads *reads, pid_t pid, pid_t tid, const struct capture *capture);
// Asks /proc where the thread is. That tells no register but the stack pointer, so a stack may come out truncated.
void stack_reads_from_proc(struct stack_reads *reads, pid_t pid, pid_t tid);
// Gives up on those that are unfinished.
void stack_reads_cancel(struct stack_reads *reads);

void stack_read_destroy(struct stack_read *read);
