// Whether a process could use more CPU time than it does.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Running totals. A zeroed struct stands for figures that are unknown.
struct cpu_use {
	uint64_t idle_ticks, all_ticks; // Of the CPUs on which the process may run.
	uint64_t throttle_count;	// Of its cgroups and their ancestors.
};

struct cpu_use cpu_use_read(pid_t pid);
// Whether a good part of its CPUs was idle between the two, and no quota held it back.
bool cpu_use_has_spare(struct cpu_use from, struct cpu_use to);
