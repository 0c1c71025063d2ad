// The files behind a runtime's perf map: whether it writes one, and removing those that we made it write.
#pragma once
#include "base/jobs.h"
#include "linux/proc.h"

// The open map, if the process is adding to it at present; else a negative errno. It can block.
int perf_map_open_live(pid_t pid);

struct perf_map_files {
	int folder_fd; // -1 while there is nothing to remove. It outlives the process and its mounts.
	pid_t pid;
	pid_t inner_pid;
	uid_t uid;
};

// Call it before the map is switched on. -EEXIST if the runtime would then write to something that is not its own;
// -EBUSY if it already writes a map or a jitdump.
MUST_CHECK int perf_map_files_locate(struct jobs *jobs, const struct proc_status *process, struct perf_map_files *ret);
void perf_map_files_remove(struct jobs *jobs, struct perf_map_files *files);
