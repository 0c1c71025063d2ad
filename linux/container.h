// What the container that the recorder itself runs in withholds, and the engine's flag that gives it.
#pragma once
#include <stdbool.h>

#include "base/error.h"

// What a piece of work takes.
enum container_need {
	NEEDS_PERF = 1,		// The system call perf_event_open.
	NEEDS_BPF = 2,		// The system call bpf.
	NEEDS_PERFMON = 4,	// To watch all CPUs, and the kernel.
	NEEDS_KERNEL_NAMES = 8, // The addresses in /proc/kallsyms.
	NEEDS_OTHER_USERS = 16, // Other users' memory, files and sockets.
	NEEDS_LOCKED_MEMORY = 32,
};

bool container_surrounds_us(void);
// Call it after the work has failed. If our container is the cause, this replaces the message and returns true.
bool container_explain_refusal(unsigned needs, const char *what, struct error *err);
