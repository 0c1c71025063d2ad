#include "linux/perf_map_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/timespec.h"
#include "linux/clock.h"
#include "linux/proc.h"

#define FILE_TIME_SLACK_NS (20 * NS_PER_MS) // File times come from a clock that moves once a tick.

char *perf_map_file_folder(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	const char *folder = NULL;
	if (proc_read(pid, "environ", &environment) == 0)
		folder = proc_find_variable(&environment, "DOTNET_PerfMapJitDumpPath")
				 ?: proc_find_variable(&environment, "COMPlus_PerfMapJitDumpPath");
	if (!folder || !*folder)
		return xstrdup("/tmp");
	CLEANUP(freep) char *current = *folder == '/' ? NULL : proc_read_link(pid, "cwd");
	return current ? xasprintf("%s/%s", current, folder) : xstrdup(folder);
}

int perf_map_file_open(pid_t pid)
{
	struct proc_status process;
	int rc = proc_read_status(pid, &process);
	if (rc < 0)
		return rc;
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	if (root_fd < 0)
		return root_fd;
	CLEANUP(freep) char *folder = perf_map_file_folder(pid);
	CLEANUP(freep) char *path = xasprintf("%s/perf-%d.map", folder, process.inner_id);
	CLEANUP(closep) int fd = file_open_in_root(root_fd, path, O_NOFOLLOW);
	if (fd < 0)
		return fd;
	struct stat file;
	if (fstat(fd, &file) < 0)
		return -errno;
	if (file.st_uid != process.uid && file.st_uid != 0)
		return -EPERM;
	if (timespec_ns(file.st_mtim) + FILE_TIME_SLACK_NS < proc_start_unix_ns(&process))
		return -ESTALE;
	return TAKE_FD(fd);
}
