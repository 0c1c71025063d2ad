// The socket is $TMPDIR/dotnet-diagnostic-PID-KEY-socket, with the pid and start time as the process itself sees them,
// and cut to what a socket address holds. Any process can create that name, so a connection is accepted only if the
// listener's credentials give the wanted pid.
#include "dotnet/endpoint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "linux/clock.h"

#define ADDRESS_SIZE sizeof(((struct sockaddr_un *)0)->sun_path)
#define QUICK_ENTRY_LIMIT 256
#define THOROUGH_ENTRY_LIMIT 100000
#define MAX_MATCHES 64

static int connect_to(int path_fd, pid_t pid)
{
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", path_fd);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return -errno;
	return peer.pid == pid ? TAKE_FD(fd) : -ECONNREFUSED;
}

static int try_path(const struct proc_status *process, int root_fd, const char *path, struct ipc_endpoint *ret)
{
	CLEANUP(closep) int path_fd = file_locate_in_root(root_fd, path, O_NOFOLLOW);
	if (path_fd < 0)
		return path_fd == -EACCES ? -EACCES : -ENOENT;
	struct stat file;
	// A second link could be to any socket of the machine, which a connection from root might disturb.
	if (fstat(path_fd, &file) < 0 || !S_ISSOCK(file.st_mode) || file.st_nlink != 1)
		return -ENOENT;
	if (!ret)
		return 0;
	int fd = connect_to(path_fd, process->pid);
	if (fd < 0)
		return fd == -EACCES || fd == -EAGAIN ? fd : -ENOENT;
	*ret = (struct ipc_endpoint){ .path_fd = TAKE_FD(path_fd), .connection_fd = fd };
	return 0;
}

// Lists the folder, for a process that sees another start time than we do: one in a time namespace, or with a foreign
// /proc.
static int try_other_keys(const struct proc_status *process, int root_fd, const char *folder, size_t entry_limit,
			  struct ipc_endpoint *ret)
{
	CLEANUP(closep) int folder_fd = file_locate_in_root(root_fd, folder, O_DIRECTORY);
	int list_fd = folder_fd < 0 ? -1 : openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = list_fd < 0 ? NULL : fdopendir(list_fd);
	if (!dir) {
		closep(&list_fd);
		return -ENOENT;
	}
	CLEANUP(freep) char *prefix = xasprintf("dotnet-diagnostic-%d-", process->inner_id);
	int rc = -ENOENT;
	size_t matches = 0;
	for (const struct dirent *entry; rc < 0 && matches < MAX_MATCHES && entry_limit-- && (entry = readdir(dir));) {
		if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
			continue;
		matches++;
		int result = try_path(process, folder_fd, entry->d_name, ret);
		if (result != -ENOENT)
			rc = result;
	}
	closedir(dir);
	return rc;
}

static int find_socket(const struct proc_status *process, bool thorough, struct ipc_endpoint *ret)
{
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	const char *folder = NULL;
	if (proc_read(process->pid, "environ", &environment) == 0)
		folder = proc_find_variable(&environment, "TMPDIR");
	if (!folder || !*folder)
		folder = "/tmp";
	CLEANUP(closep) int root_fd = proc_open(process->pid, *folder == '/' ? "root" : "cwd", O_PATH | O_DIRECTORY);
	if (root_fd < 0)
		return root_fd == -EACCES ? -EACCES : -ENOENT;

	CLEANUP(freep)
	char *whole = xasprintf("%s%sdotnet-diagnostic-%d-%" PRIu64 "-socket", folder,
				folder[strlen(folder) - 1] == '/' ? "" : "/", process->inner_id, process->start_ticks);
	CLEANUP(freep) char *path = xstrndup(whole, ADDRESS_SIZE - 1);
	int rc = try_path(process, root_fd, path, ret);
	if (rc != -ENOENT)
		return rc;
	thorough = thorough || clock_offset_ns(process->pid) != 0;
	return try_other_keys(process, root_fd, folder, thorough ? THOROUGH_ENTRY_LIMIT : QUICK_ENTRY_LIMIT, ret);
}

struct endpoint_job {
	struct job job;
	struct proc_status process;
	bool thorough;
	bool connects;
	struct ipc_endpoint endpoint;
	int rc;
};

static void close_endpoint(struct job *job)
{
	struct endpoint_job *call = (struct endpoint_job *)job;
	closep(&call->endpoint.connection_fd);
	closep(&call->endpoint.path_fd);
}

static void run_find(struct job *job)
{
	struct endpoint_job *call = (struct endpoint_job *)job;
	call->rc = find_socket(&call->process, call->thorough, call->connects ? &call->endpoint : NULL);
}

int endpoint_find(struct jobs *jobs, const struct proc_status *process, bool thorough, struct ipc_endpoint *ret)
{
	struct endpoint_job call = {
		.job = { .run = run_find, .discard = close_endpoint, .owner = process->pid },
		.process = *process,
		.thorough = thorough,
		.connects = ret != NULL,
		.endpoint = { -1, -1 },
	};
	if (!jobs_call(jobs, &call.job, sizeof(call)))
		return -ETIMEDOUT;
	if (call.rc == 0 && ret)
		*ret = call.endpoint;
	return call.rc;
}

static void run_connect(struct job *job)
{
	struct ipc_endpoint *endpoint = &((struct endpoint_job *)job)->endpoint;
	endpoint->connection_fd = connect_to(endpoint->path_fd, job->owner);
	closep(&endpoint->path_fd);
}

// Connecting checks the file's permissions, for which a network file system asks its server.
int endpoint_connect(struct jobs *jobs, int path_fd, pid_t pid)
{
	struct endpoint_job call = {
		.job = { .run = run_connect, .discard = close_endpoint, .owner = pid },
		.endpoint = { .path_fd = fcntl(path_fd, F_DUPFD_CLOEXEC, 0), .connection_fd = -1 },
	};
	return jobs_call(jobs, &call.job, sizeof(call)) ? call.endpoint.connection_fd : -EAGAIN;
}

bool endpoint_is_disabled(pid_t pid)
{
	static const char *const switches[] = { "DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_IPC",
						"COMPlus_EnableDiagnostics", "COMPlus_EnableDiagnostics_IPC" };
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	if (proc_read(pid, "environ", &environment) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		const char *value = proc_find_variable(&environment, switches[i]);
		if (value && strcmp(value, "0") == 0)
			return true;
	}
	return false;
}

bool endpoint_is_expected(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	return proc_read(pid, "maps", &maps) == 0 && strstr(buffer_string(&maps), "/libcoreclr.so");
}
