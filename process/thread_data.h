// How much of a process's memory lies between a thread's first frame and its thread pointer. libc keeps the thread's
// variables there, the same number of bytes for each thread, and a copy of the stack can leave them out.
#pragma once
#include <sys/types.h>

#include "unwind/unwinder.h"

// A zeroed struct knows nothing.
struct thread_data {
	uint16_t size; // 0 until two threads have agreed on it.
	uint16_t proposed_size;
	pid_t proposer;
	pid_t doubter;	   // Its stack was truncated, so the others' do not count...
	uint16_t patience; // ...for this many more.
	bool varies;
};

// Takes each stack whose copy was meant to end at the thread pointer.
void thread_data_see(struct thread_data *data, pid_t tid, uint64_t thread_pointer, const struct unwound *stack);
