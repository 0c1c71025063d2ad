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
#include <sys/statvfs.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/text.h"
#include "linux/clock.h"
#include "linux/fd_passing.h"

#define ADDRESS_SIZE sizeof(((struct sockaddr_un *)0)->sun_path)
#define QUICK_ENTRY_LIMIT 256
#define THOROUGH_ENTRY_LIMIT 100000
#define MAX_MATCHES 64
#define DEFAULT_FOLDER "/tmp"

// Keeps the failures that do not mean that there is no socket.
static int search_failure(int code)
{
	return code == -EMFILE || code == -ENFILE ? -EMFILE : code == -EACCES ? -EACCES : -ENOENT;
}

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
		return search_failure(path_fd);
	struct stat file;
	// A second link could be to any socket of the machine, which a connection from root might disturb.
	if (fstat(path_fd, &file) < 0 || !S_ISSOCK(file.st_mode) || file.st_nlink != 1)
		return -ENOENT;
	if (!ret)
		return 0;
	int fd = connect_to(path_fd, process->pid);
	if (fd < 0)
		return fd == -EAGAIN ? fd : search_failure(fd);
	ret->path_fd = TAKE_FD(path_fd);
	ret->connection_fd = fd;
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
		int rc = search_failure(folder_fd < 0 ? folder_fd : -errno);
		closep(&list_fd);
		return rc == -EMFILE ? rc : -ENOENT;
	}
	CLEANUP(freep) char *prefix = xasprintf("dotnet-diagnostic-%d-", process->inner_id);
	int rc = -ENOENT;
	size_t matches = 0;
	for (const struct dirent *entry; rc < 0 && matches < MAX_MATCHES && entry_limit-- && (entry = readdir(dir));) {
		if (!text_starts_with(entry->d_name, prefix))
			continue;
		matches++;
		int result = try_path(process, folder_fd, entry->d_name, ret);
		if (result != -ENOENT)
			rc = result;
	}
	closedir(dir);
	return rc;
}

// Points into `environment`. NULL if descriptors ran out.
static const char *read_folder(pid_t pid, struct buffer *environment)
{
	int rc = proc_read(pid, "environ", environment);
	if (search_failure(rc) == -EMFILE)
		return NULL;
	const char *folder = rc == 0 ? proc_find_variable(environment, "TMPDIR") : NULL;
	return folder && *folder ? folder : DEFAULT_FOLDER;
}

static int open_base(pid_t pid, const char *folder)
{
	return proc_open(pid, *folder == '/' ? "root" : "cwd", O_PATH | O_DIRECTORY);
}

static int search_folder(const struct proc_status *process, const char *folder, bool thorough, struct ipc_endpoint *ret)
{
	CLEANUP(closep) int root_fd = open_base(process->pid, folder);
	if (root_fd < 0)
		return search_failure(root_fd);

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

static int find_socket(const struct proc_status *process, bool thorough, struct ipc_endpoint *ret)
{
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	const char *folder = read_folder(process->pid, &environment);
	int rc = folder ? search_folder(process, folder, thorough, ret) : -EMFILE;
	if ((rc != -ENOENT && rc != -EACCES) || strcmp(folder, DEFAULT_FOLDER) == 0)
		return rc;
	// /proc shows the environment as it was at exec. glibc then removes TMPDIR for a setuid or setcap program.
	int default_rc = search_folder(process, DEFAULT_FOLDER, thorough, ret);
	return default_rc == -ENOENT ? rc : default_rc;
}

struct endpoint_job {
	struct job job;
	struct proc_status process;
	bool thorough;
	bool connects;
	struct ipc_endpoint endpoint;
	int rc;
};

void endpoint_close(struct ipc_endpoint *endpoint)
{
	closep(&endpoint->connection_fd);
	closep(&endpoint->path_fd);
	closep(&endpoint->loan_fd);
}

struct ipc_endpoint endpoint_of_keeper(int keeper_fd)
{
	return (struct ipc_endpoint){ .path_fd = -1, .connection_fd = -1, .keeper_fd = keeper_fd, .loan_fd = -1 };
}

static void close_endpoint(struct job *job)
{
	endpoint_close(&((struct endpoint_job *)job)->endpoint);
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
		.endpoint = { -1, -1, -1, -1 },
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
static int connect_through_job(struct jobs *jobs, int path_fd, pid_t pid)
{
	struct endpoint_job call = {
		.job = { .run = run_connect, .discard = close_endpoint, .owner = pid },
		.endpoint = { fcntl(path_fd, F_DUPFD_CLOEXEC, 0), -1, -1, -1 },
	};
	if (call.endpoint.path_fd < 0)
		return -errno;
	return jobs_call(jobs, &call.job, sizeof(call)) ? call.endpoint.connection_fd : -EAGAIN;
}

static int borrow_connection(struct ipc_endpoint *endpoint, pid_t pid)
{
	if (endpoint->loan_fd < 0) {
		int ends[2];
		if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
			return -errno;
		int rc = fd_passing_send(endpoint->keeper_fd, &pid, sizeof(pid), ends[1]);
		close(ends[1]);
		endpoint->loan_fd = ends[0];
		if (rc < 0)
			closep(&endpoint->loan_fd);
		return rc < 0 ? rc : -EINPROGRESS;
	}
	char byte;
	int fd;
	ssize_t size = fd_passing_receive(endpoint->loan_fd, &byte, sizeof(byte), &fd);
	if (size == -EAGAIN)
		return -EINPROGRESS;
	closep(&endpoint->loan_fd);
	return fd >= 0 ? fd : size < 0 ? (int)size : -EAGAIN;
}

int endpoint_connect(struct jobs *jobs, struct ipc_endpoint *endpoint, pid_t pid)
{
	int fd = endpoint->keeper_fd >= 0 ? borrow_connection(endpoint, pid)
					  : connect_through_job(jobs, endpoint->path_fd, pid);
	return fd == -ENFILE ? -EMFILE : fd;
}

bool endpoint_lacks_folder(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer environment = { 0 };
	const char *folder = read_folder(pid, &environment);
	CLEANUP(closep) int root_fd = folder ? open_base(pid, folder) : -1;
	if (root_fd < 0)
		return false;
	CLEANUP(closep) int folder_fd = file_locate_in_root(root_fd, folder, O_DIRECTORY);
	struct statvfs system;
	if (folder_fd < 0)
		return folder_fd == -ENOENT || folder_fd == -ENOTDIR;
	return fstatvfs(folder_fd, &system) == 0 && system.f_flag & ST_RDONLY;
}

bool endpoint_is_expected(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	return proc_read(pid, "maps", &maps) == 0 && strstr(buffer_string(&maps), "/libcoreclr.so");
}
