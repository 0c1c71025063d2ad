// The process that reads traces for the MCP server. It keeps the last trace open, and answers each call in a child of
// its own. So a call leaves nothing behind in the trace's model, can be cancelled, and cannot take the server with it.
// The kernel lets neither process open a file for writing, or a socket.
#pragma once
#include <poll.h>

#include "cli/mcp_tools.h"

#define MCP_WORKER_FDS 3

// A zeroed struct has no process.
struct mcp_worker {
	pid_t pid;
	int control_fd, output_fd, messages_fd;
	struct buffer output, messages; // The verb's standard output and error.
	uint64_t done_bytes, total_bytes;
};

// Starts the process if there is none.
MUST_CHECK int mcp_worker_ask(struct mcp_worker *worker, const struct mcp_tool_call *call, struct error *err);
// What to wait for while a call runs.
void mcp_worker_list_fds(const struct mcp_worker *worker, struct pollfd fds[MCP_WORKER_FDS]);
// Takes what has come, without waiting. Returns the verb's exit status once it has ended, and -EAGAIN until then.
// Another failure has stopped the process.
MUST_CHECK int mcp_worker_advance(struct mcp_worker *worker, struct error *err);
// Ends the process and its call.
void mcp_worker_stop(struct mcp_worker *worker);
