#include "dotnet/perf_map_switch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "linux/perf_map_file.h"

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

// It compares names, since a stat of every open file could wait on any file system.
static bool holds_map_open(pid_t pid)
{
	struct proc_status process;
	char folder[32], name[32];
	snprintf(folder, sizeof(folder), "/proc/%d/fd", pid);
	DIR *dir = proc_read_status(pid, &process) < 0 ? NULL : opendir(folder);
	if (!dir)
		return false;
	int length = snprintf(name, sizeof(name), "/perf-%d.map", process.inner_id);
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
	return environment_enables_map(pid) || holds_map_open(pid) ? TAKE_FD(fd) : -ESTALE;
}

// The runtime truncates whatever has the name, and follows links. A second hard link may be any file of its user's.
static int check_name(int folder_fd, const char *stem, const struct proc_status *process)
{
	CLEANUP(freep) char *name = xasprintf("%s-%d.map", stem, process->inner_id);
	struct stat file;
	if (fstatat(folder_fd, name, &file, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -errno;
	return S_ISREG(file.st_mode) && file.st_uid == process->uid && file.st_nlink == 1 ? 0 : -EEXIST;
}

static int open_folder(pid_t pid)
{
	struct proc_status process;
	int rc = proc_read_status(pid, &process);
	if (rc < 0)
		return rc;
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	if (root_fd < 0)
		return root_fd;
	CLEANUP(freep) char *folder = perf_map_file_folder(pid);
	CLEANUP(closep) int folder_fd = file_locate_in_root(root_fd, folder, O_DIRECTORY);
	if (folder_fd < 0)
		return folder_fd;
	for (size_t i = 0; rc == 0 && i < ARRAY_SIZE(stems); i++)
		rc = check_name(folder_fd, stems[i], &process);
	return rc < 0 ? rc : TAKE_FD(folder_fd);
}

int perf_map_files_locate(struct jobs *jobs, const struct proc_status *process, struct perf_map_files *ret)
{
	int folder_fd = jobs_call_open(jobs, process->pid, open_folder);
	if (folder_fd < 0)
		return folder_fd;
	*ret = (struct perf_map_files){ folder_fd, process->pid, process->inner_id, process->uid };
	return 0;
}

static void remove_file(const struct perf_map_files *files, const char *stem)
{
	CLEANUP(freep) char *name = xasprintf("%s-%d.map", stem, files->inner_pid);
	struct stat file;
	if (fstatat(files->folder_fd, name, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(file.st_mode) &&
	    file.st_uid == files->uid)
		unlinkat(files->folder_fd, name, 0);
}

struct removal {
	struct job job;
	struct perf_map_files files;
};

static void close_folder(struct job *job)
{
	closep(&((struct removal *)job)->files.folder_fd);
}

static void run_removal(struct job *job)
{
	const struct perf_map_files *files = &((struct removal *)job)->files;
	for (size_t i = 0; i < ARRAY_SIZE(stems); i++)
		remove_file(files, stems[i]);
	close_folder(job);
}

void perf_map_files_remove(struct jobs *jobs, struct perf_map_files *files)
{
	if (files->folder_fd < 0)
		return;
	struct removal removal = { { .run = run_removal, .discard = close_folder, .owner = files->pid }, *files };
	files->folder_fd = -1;
	jobs_call(jobs, &removal.job, sizeof(removal));
}
