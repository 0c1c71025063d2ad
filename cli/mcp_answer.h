// Fits a verb's JSON into a size, and says what it left out.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

#define MCP_MIN_ANSWER_SIZE 4096
#define MCP_DEFAULT_ANSWER_SIZE 32768
#define MCP_MAX_ANSWER_SIZE (1 << 20)

struct mcp_answer_part {
	char *path;    // A JSON pointer, or NULL for the whole document.
	size_t offset; // How many items to skip of the list that it points to.
	size_t max_size;
};

// The document is an object that base/json.h wrote. Appends it, or {"value": ...} with the part. If that is too large,
// lists and texts are shortened, and the member "cut" names them. ERROR_INPUT if there is no such part, or if nothing
// makes it fit.
MUST_CHECK int mcp_answer_fit(const char *document, const struct mcp_answer_part *part, struct buffer *out,
			      struct error *err);
