// For a child process that gives hostile bytes to a library without bounds of its own.
#pragma once
#include <stdint.h>

struct child_limits {
	uint64_t memory_bytes; // Of address space, beyond what it has inherited.
	unsigned cpu_seconds;
};

// Sets the limits, and offers the process to the OOM killer. It exits if a limit cannot be set.
void limit_child(struct child_limits limits);
// The same, and it closes the descriptors above last_fd. From then on the process can compute, and use the others, but
// open nothing.
void confine_child(struct child_limits limits, int last_fd);
