// The arithmetic of the memory budget: how much of a cgroup's limit is the recorder's, and how it is divided.
#pragma once
#include "base/memory_budget.h"
#include "linux/cgroup_memory.h"

#define MIN_MEMORY_BUDGET ((size_t)28 << 20)
#define MIN_FREE_MEMORY ((size_t)40 << 20) // What a group must have free to give that budget.

// What the recorder holds, in bytes.
struct own_memory {
	size_t resident; // Anonymous memory.
	size_t ring;	 // The part of that in the flight recorder's ring.
	size_t kernel;	 // Rings and BPF maps.
	size_t files;	 // Its output, if that is on a tmpfs.
};

// What the other processes in the group use.
size_t memory_used_by_others(const struct memory_group *group, const struct own_memory *own);
// How much the recorder may hold in all. The rest of what is free is left for the others to grow into.
size_t memory_budget_in(const struct memory_group *group, const struct own_memory *own);
// Whether the group is so near its limit that something is about to be killed.
bool memory_is_critical(const struct memory_group *group, const struct own_memory *own);

// The part of a budget that the kernel's buffers take by default, and the most that they may take.
size_t memory_usual_kernel_share(size_t budget);
size_t memory_largest_kernel_share(size_t budget);
// The part of a budget that an output on a tmpfs may take.
size_t memory_file_share(size_t budget);
// Divides the rest. file_share is 0 for an output on a disk.
struct memory_plan memory_plan_make(size_t budget, size_t file_share, const struct own_memory *own);
