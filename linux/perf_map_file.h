// Finding the perf map that a process writes.
#pragma once
#include <sys/types.h>

// Opens perf-PID.map for reading: in the process's own root, under the pid that it sees, in /tmp or where .NET was told
// to put it. -ENOENT if there is none; -ESTALE if an earlier process left it; -EPERM if another user wrote it;
// -EINVAL if it is a symlink or not a regular file.
int perf_map_file_open(pid_t pid);
// The folder, inside the process's root, where its map is or would be. A new string.
char *perf_map_file_folder(pid_t pid);
