// The Model Context Protocol's messages, one on each line. It serves the revisions that begin with `initialize`, and
// the later one whose every request names its version. It keeps no state, and appends what is to be sent to `out`.
#pragma once
#include "cli/mcp_tools.h"

#define MCP_MAX_MESSAGE_SIZE (1 << 20)

enum mcp_action {
	MCP_NOTHING, // Any response is in `out`.
	MCP_CALL,    // A call of a tool awaits its result.
	MCP_CANCEL,  // The client gave up the request of that id.
};

struct mcp_request {
	char *id, *progress_token; // As JSON, or NULL.
	bool names_version;
	struct mcp_tool_call call;
};

// The request starts zeroed. Free it whatever this returns.
enum mcp_action mcp_receive(const char *line, size_t size, struct mcp_request *request, struct buffer *out);
void mcp_request_free(struct mcp_request *request);

void mcp_put_answer(const struct mcp_request *request, const char *text, bool is_error, struct buffer *out);
// As an answer, so that the model behind the client reads it.
void mcp_put_failure(const struct mcp_request *request, const struct error *err, struct buffer *out);
// Nothing unless the request asked for it. `done` must grow from call to call; `total` is 0 if it is unknown.
void mcp_put_progress(const struct mcp_request *request, uint64_t done, uint64_t total, struct buffer *out);
