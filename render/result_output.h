// A result in its two forms. Each is safe for a terminal, and ends with a newline.
#pragma once
#include "analysis/result.h"
#include "base/buffer.h"

// It goes up when a JSON key is removed or changes its meaning.
#define RESULT_SCHEMA_VERSION 1

void result_write_text(const struct result *result, struct buffer *out);
void result_write_json(const struct result *result, struct buffer *out);
