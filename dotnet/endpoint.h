// Finding, and connecting to, the diagnostics socket of a process, which may live in other namespaces.
#pragma once
#include "base/jobs.h"
#include "linux/proc.h"

#define KEEPER_NAME "rec-keeper" // Without "rec-trace" in it, so that ending the recorder by name spares the keeper.

struct ipc_endpoint {
	int path_fd;	   // O_PATH, of the socket file; or -1.
	int connection_fd; // Send on it or close it at once: the runtime serves nobody else meanwhile.
	// For a runtime without a socket, whose connections to the keeper's port are lent to us. Else both are -1.
	int keeper_fd; // Borrowed.
	int loan_fd;   // Where the connection that was asked for will arrive.
};

// Finds the socket and connects to it. With ret NULL it only looks for a file of the right name. `thorough` searches
// even a crowded folder, which is worth it only for a process that is known to be .NET. -ENOENT if no socket is this
// process's; -EACCES if one may be, but is closed to us; -EAGAIN if one takes no more connections; -ETIMEDOUT if the
// search got stuck; -EMFILE if descriptors ran out.
MUST_CHECK int endpoint_find(struct jobs *jobs, const struct proc_status *process, bool thorough,
			     struct ipc_endpoint *ret);
struct ipc_endpoint endpoint_of_keeper(int keeper_fd);
// A new non-blocking connection. -ECONNREFUSED if the listener is gone or is not that process; -EAGAIN if it is busy;
// -EMFILE if descriptors ran out; -EINPROGRESS if the keeper has not answered yet.
int endpoint_connect(struct jobs *jobs, struct ipc_endpoint *endpoint, pid_t pid);
void endpoint_close(struct ipc_endpoint *endpoint);

// Whether the folder for the process's socket is missing or read-only. It can block.
bool endpoint_lacks_folder(pid_t pid);
// Whether the process has mapped CoreCLR, and so should have a socket. It can block.
bool endpoint_is_expected(pid_t pid);
