// The memory limits that a process is under, in cgroups of versions 1 and 2, and how much of them is in use.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

// One group that has a limit. What the kernel can reclaim, such as the page cache, does not count as used.
struct memory_group {
	char *folder;
	bool is_version_1;
	size_t limit;	    // In version 2, the lower of memory.max and memory.high.
	size_t user_size;   // Anonymous memory, and files on tmpfs.
	size_t kernel_size; // 0 in version 1, which does not tell what of it is reclaimable.
};

struct memory_groups {
	struct memory_group *items;
	size_t count, capacity;
};

// Of a process's groups and their ancestors, those that have a limit. Pid 0 is this process.
struct memory_groups memory_groups_find(pid_t pid);
// The same from the text of /proc/PID/cgroup, which it cuts up, and the folder that stands for /sys/fs/cgroup.
struct memory_groups memory_groups_find_in(char *text, const char *root);
void memory_groups_free(struct memory_groups *groups);
// Reads the figures again. One that cannot be read stays as it was.
void memory_group_update(struct memory_group *group);

static inline size_t memory_group_free_size(const struct memory_group *group)
{
	size_t used = group->user_size + group->kernel_size;
	return used < group->limit ? group->limit - used : 0;
}

// How many bytes the process can still take before it meets a limit; SIZE_MAX if there is none.
size_t cgroup_memory_free(pid_t pid);
