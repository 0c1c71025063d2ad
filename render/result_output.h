// A result in its two forms. Each is safe for a terminal, and ends with a newline.
#pragma once
#include "analysis/result.h"
#include "base/json.h"

// It goes up when a JSON key is removed or changes its meaning.
#define RESULT_SCHEMA_VERSION 1

void result_write_text(const struct result *result, struct buffer *out);
void result_write_json(const struct result *result, struct buffer *out);

// Appends a value as people read it, not yet escaped.
void result_value_write_words(const struct result_value *value, struct buffer *out);
// A record as JSON, also with what only text shows.
void result_value_write_whole(const struct result_value *record, struct json *json, const char *key);
