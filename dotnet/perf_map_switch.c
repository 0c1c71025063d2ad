#include "dotnet/perf_map_switch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "linux/perf_map_file.h"

#define FILE_NAME_SIZE 32

static const char *const stems[] = { "perf", "perfinfo" }; // .NET 8 writes the second beside the map.

static bool environment_enables_map(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	if (proc_read(pid, "environ", &environment) < 0)
		return false;
	const char *value = proc_find_variable(&environment, "DOTNET_PerfMapEnabled")
				    ?: proc_find_variable(&environment, "COMPlus_PerfMapEnabled");
	return value && (strcmp(value, "1") == 0 || strcmp(value, "3") == 0);
}

// Compares the names of the open files, since a stat of each could wait on any file system.
static bool holds_open(pid_t pid, const char *stem, const char *extension)
{
	struct proc_status process;
	char folder[32], name[FILE_NAME_SIZE];
	snprintf(folder, sizeof(folder), "/proc/%d/fd", proc_live_thread(pid));
	DIR *dir = proc_read_status(pid, &process) < 0 ? NULL : opendir(folder);
	if (!dir)
		return false;
	int length = snprintf(name, sizeof(name), "/%s-%d.%s", stem, process.inner_id, extension);
	bool found = false;
	for (const struct dirent *entry; !found && (entry = readdir(dir));) {
		char target[PATH_MAX];
		ssize_t size = readlinkat(dirfd(dir), entry->d_name, target, sizeof(target));
		found = size >= length && memcmp(target + size - length, name, length) == 0;
	}
	closedir(dir);
	return found;
}

int perf_map_open_live(pid_t pid)
{
	CLEANUP(closep) int fd = perf_map_file_open(pid);
	if (fd < 0)
		return fd;
	return environment_enables_map(pid) || holds_open(pid, "perf", "map") ? TAKE_FD(fd) : -ESTALE;
}

// Fills `name`, and returns the link count of the file of that name, or 0 if there is none. -EEXIST if the name holds
// anything but a regular file of the process's user.
static long count_links(const struct perf_map_files *files, const char *stem, char name[FILE_NAME_SIZE])
{
	snprintf(name, FILE_NAME_SIZE, "%s-%d.map", stem, files->inner_pid);
	struct stat file;
	if (fstatat(files->folder_fd, name, &file, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -errno;
	return S_ISREG(file.st_mode) && file.st_uid == files->uid && file.st_nlink ? (long)file.st_nlink : -EEXIST;
}

static int open_folder(pid_t pid)
{
	struct proc_status process;
	int rc = proc_read_status(pid, &process);
	if (rc < 0)
		return rc;
	// Switching the map off would also end the jitdump, or a map that we could not read.
	if (holds_open(pid, "jit", "dump") || holds_open(pid, "perf", "map"))
		return -EBUSY;
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	if (root_fd < 0)
		return root_fd;
	CLEANUP(freep) char *folder = perf_map_file_folder(pid);
	CLEANUP(closep) int folder_fd = file_locate_in_root(root_fd, folder, O_DIRECTORY);
	if (folder_fd < 0)
		return folder_fd;
	// The runtime truncates whatever has the name, and follows links. A second hard link may be any file of its
	// user's.
	const struct perf_map_files files = { folder_fd, pid, process.inner_id, process.uid };
	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		char name[FILE_NAME_SIZE];
		long links = count_links(&files, stems[i], name);
		if (links < 0 || links > 1)
			return links < 0 ? (int)links : -EEXIST;
	}
	return TAKE_FD(folder_fd);
}

int perf_map_files_locate(struct jobs *jobs, const struct proc_status *process, struct perf_map_files *ret)
{
	int folder_fd = jobs_call_open(jobs, process->pid, open_folder);
	if (folder_fd < 0)
		return folder_fd;
	*ret = (struct perf_map_files){ folder_fd, process->pid, process->inner_id, process->uid };
	return 0;
}

struct removal_job {
	struct job job;
	struct perf_map_files files;
};

static void close_folder(struct job *job)
{
	closep(&((struct removal_job *)job)->files.folder_fd);
}

static void run_removal(struct job *job)
{
	const struct perf_map_files *files = &((struct removal_job *)job)->files;
	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		char name[FILE_NAME_SIZE];
		if (count_links(files, stems[i], name) > 0)
			unlinkat(files->folder_fd, name, 0);
	}
	close_folder(job);
}

void perf_map_files_remove(struct jobs *jobs, struct perf_map_files *files)
{
	if (files->folder_fd < 0)
		return;
	struct removal_job removal = { { .run = run_removal, .discard = close_folder, .owner = files->pid }, *files };
	files->folder_fd = -1;
	jobs_call(jobs, &removal.job, sizeof(removal));
}
