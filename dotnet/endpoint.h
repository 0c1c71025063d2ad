// Finding, and connecting to, the diagnostics socket of a process, which may live in other namespaces.
#pragma once
#include "base/jobs.h"
#include "linux/proc.h"

struct ipc_endpoint {
	int path_fd;	   // O_PATH, of the socket file. For endpoint_connect.
	int connection_fd; // Send on it or close it at once: the runtime serves nobody else meanwhile.
};

// Finds the socket and connects to it. With ret NULL it only looks for a file of the right name. `thorough` searches
// even a crowded folder, which is worth it only for a process that is known to be .NET. -ENOENT if no socket is this
// process's; -EACCES if one may be, but is closed to us; -EAGAIN if one takes no more connections; -ETIMEDOUT if the
// search got stuck.
MUST_CHECK int endpoint_find(struct jobs *jobs, const struct proc_status *process, bool thorough,
			     struct ipc_endpoint *ret);
// A new non-blocking connection. -ECONNREFUSED if the listener is gone or is not that process; -EAGAIN if it is busy.
int endpoint_connect(struct jobs *jobs, int path_fd, pid_t pid);

// Whether the process's environment switches the socket off. It can block.
bool endpoint_is_disabled(pid_t pid);
// Whether the process has mapped CoreCLR, and so should have a socket. It can block.
bool endpoint_is_expected(pid_t pid);
