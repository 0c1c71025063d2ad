// What a verb prints on standard output: it gathers the text in a buffer, and then learns whether that was written.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

// Appends a line, safe for a terminal, and its newline.
PRINTF(2, 3) void put_line(struct buffer *out, const char *format, ...);
// Writes the buffer to standard output, and empties it. -EPIPE if the reader has gone.
MUST_CHECK int output_flush(struct buffer *out, struct error *err);
