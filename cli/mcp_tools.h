// The reading verbs as MCP tools. A tool's arguments are its verb's options, and a call becomes the verb's words.
#pragma once
#include "cli/mcp_answer.h"

#define MCP_MAX_WORDS_SIZE 32768

struct json_t;

struct mcp_tool_call {
	struct buffer words; // From the verb's name to the trace's path, each with its final zero.
	struct mcp_answer_part part;
};

// A new array, as tools/list has it.
struct json_t *mcp_tools_list(void);
bool mcp_tool_exists(const char *name);
// The tool must exist. `arguments` is an object or NULL. ERROR_INPUT if they do not suit it. Free the call, which
// starts zeroed, whatever this returns.
MUST_CHECK int mcp_tool_call_parse(const char *name, struct json_t *arguments, struct mcp_tool_call *call,
				   struct error *err);
void mcp_tool_call_free(struct mcp_tool_call *call);
// Runs the verb of these words, which prints its JSON. Returns its exit status.
int mcp_tool_run(int argc, char **argv, size_t max_size);
