// A process's executable mappings, and the files behind them.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

// A file's identity as the kernel reports it for a mapping. On overlayfs and btrfs, stat gives a different one.
struct file_id {
	uint64_t device;
	uint64_t inode;
};

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct file_id file;
	bool executable;
	bool is_moved; // See moved_code.h.
	const char *path;
};

// Takes the next line of the text of /proc/PID/maps, which it cuts up in place. False at the end.
bool maps_next(char **text, struct mapping *ret);

// Whether the mapping holds generated code rather than a file's.
bool mapping_is_anonymous(const struct mapping *mapping);
// A new string: the path without the kernel's " (deleted)".
char *path_without_deleted(const char *path);

// Opens the mapped file for reading through map_files, which works even if it was deleted or replaced. Failing that, it
// tries the path in each process's root, and accepts only the same file. pids[0] is the process that mapped it; pid 0
// is this process.
int mapping_open_file(const struct mapping *mapping, const pid_t *pids, size_t pid_count);
// A file that holds a copy of the vDSO, which is the same in all 64-bit processes.
int vdso_open(void);
