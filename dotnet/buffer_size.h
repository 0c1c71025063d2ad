// How large a session's buffer in the runtime may be. The size is a ceiling: the runtime reserves 100 KB of it for each
// thread that writes, but touches only what events fill. What they do fill is the application's memory.
#pragma once
#include "base/jobs.h"

struct buffer_size {
	unsigned mb;
	bool is_cut; // The process has too little free memory for what was wanted.
};

// What a moderate rate of events needs in a process that has this many threads, and may start thousands more.
unsigned buffer_mb_for_threads(unsigned thread_count);
// The wanted size, or half of the free memory if that is less.
struct buffer_size buffer_size_within(unsigned wanted_mb, size_t free_bytes);
// How many more bytes the process can take before it meets its cgroup's limit or exhausts the machine.
size_t buffer_free_memory(struct jobs *jobs, pid_t pid);
