// Control groups of versions 1 and 2, and the container ids in their paths.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define CONTAINER_ID_LENGTH 64

// Takes the path from the next line of the text of /proc/PID/cgroup, which it cuts up in place. NULL at the end.
// *controllers is "" for version 2.
char *cgroup_next_path(char **text, const char **controllers);
// Returns a new string: the most telling path in the text of /proc/PID/cgroup. A container's path comes first, then the
// version 2 path, then the longest.
char *cgroup_choose_path(const char *text);

// The id of the innermost container in a path, as Docker, containerd, CRI-O and Podman name theirs; or NULL.
// It points into the path, and is CONTAINER_ID_LENGTH long.
const char *cgroup_find_container(const char *path);

// A new string: a path as /proc/PID/cgroup would show it, from that form or from a folder under /sys/fs/cgroup.
char *cgroup_normalize(const char *typed);
// Skips the "/.." that a path begins with, and returns how many. What is left is "" or begins with a slash.
unsigned cgroup_climb(const char **path);
// Whether the path is outside the reader's cgroup namespace.
bool cgroup_is_out_of_sight(const char *path);
// Whether the path is that group's, or below it.
bool cgroup_contains(const char *group, const char *path);
// Appends to `pids`, as pid_t, the processes in and below that group in every hierarchy under `root`. False if none has
// the group. `pids` may be NULL.
bool cgroup_list_processes(const char *root, const char *path, struct buffer *pids);
