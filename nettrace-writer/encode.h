// Pieces of the encoding that several of this folder's files use.
#pragma once
#include "base/buffer.h"
#include "nettrace-format/schema.h"

// A varint size, then valid UTF-8 of at most max_size bytes.
void encode_string(struct buffer *out, const char *text, size_t max_size);

// These two enclose bytes that are preceded by their 16-bit size. Closing returns false if the size does not fit.
size_t encode_open_sized(struct buffer *out);
bool encode_close_sized(struct buffer *out, size_t opened_at);

// One row of a metadata block.
void encode_metadata(struct buffer *out, uint32_t id, const struct event_schema *schema);
