#include "dotnet/send_timeout.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "dotnet/endpoint.h"
#include "linux/proc.h"

struct timeout_job {
	struct job job;
	int room;
};

// It opens nothing, and follows only the link of a socket.
static bool is_unix_socket(pid_t pid, int folder_fd, const char *name)
{
	static const char prefix[] = "socket:";
	char link[sizeof(prefix)] = "", protocol[32] = "", path[NAME_MAX + 32];
	if (readlinkat(folder_fd, name, link, sizeof(link) - 1) < 0 || strcmp(link, prefix) != 0)
		return false;
	snprintf(path, sizeof(path), "/proc/%d/fd/%s", pid, name);
	return getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       text_starts_with(protocol, "UNIX");
}

// A connection has the listener's name at one end. COMMAND can inherit other sockets that we made, which have none.
static bool is_ours(int fd, pid_t peer_pid)
{
	struct sockaddr address;
	socklen_t size = sizeof(address);
	if (peer_pid == getpid())
		return getsockname(fd, &address, &size) == 0 && size > sizeof(sa_family_t);
	// A runtime without a socket has connected to our keeper.
	struct proc_status peer;
	return peer_pid > 0 && getpeername(fd, &address, &size) == 0 && size > sizeof(sa_family_t) &&
	       proc_read_status(peer_pid, &peer) == 0 && peer.parent_pid == getpid() &&
	       strcmp(peer.comm, KEEPER_NAME) == 0;
}

static bool is_new_connection_of_ours(int fd)
{
	struct ucred peer;
	struct timeval timeout;
	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 &&
	       is_ours(fd, peer.pid) &&
	       getsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, &(socklen_t){ sizeof(timeout) }) == 0 &&
	       !timeout.tv_sec;
}

static void set_timeouts(struct job *job)
{
	int half_room = ((struct timeout_job *)job)->room / 2; // The kernel doubles it.
	CLEANUP(closep) int pid_fd = syscall(SYS_pidfd_open, job->owner, 0);
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/fd", job->owner);
	DIR *folder = pid_fd < 0 ? NULL : opendir(path);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!is_unix_socket(job->owner, dirfd(folder), entry->d_name))
			continue;
		CLEANUP(closep) int fd = syscall(SYS_pidfd_getfd, pid_fd, strtol(entry->d_name, NULL, 10), 0);
		if (fd < 0 && errno != EBADF)
			break;
		if (fd < 0 || !is_new_connection_of_ours(fd))
			continue;
		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ SEND_TIMEOUT_S, 0 }, sizeof(struct timeval));
		if (setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &half_room, sizeof(half_room)) < 0)
			setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &half_room, sizeof(half_room));
	}
	closedir(folder);
}

void send_timeout_set(struct jobs *jobs, pid_t pid, size_t room)
{
	struct timeout_job job = { .job = { .run = set_timeouts, .owner = pid }, .room = room };
	jobs_call(jobs, &job.job, sizeof(job));
}
