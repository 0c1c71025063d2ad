// Puts a trace's blocks on disk from a thread of its own, so that the file is a valid trace at every moment.
//
// The file ends in an end marker. New blocks are written behind it, all but their first four bytes and with a new
// marker; those four bytes then overwrite the old one. A pipe gets its marker when it is closed.
#pragma once
#include "base/buffer.h"
#include "record/sinks/output_file.h"

struct trace_file;

// Publishes the file with these blocks, which must make a valid trace. Takes over the file, even when it fails.
MUST_CHECK int trace_file_create(struct output_file *file, struct buffer *first_blocks, struct trace_file **ret,
				 struct error *err);
// The same for a file that its thread opens, and publishes with the first blocks that are appended.
struct trace_file *trace_file_create_later(const char *path);
// Nothing more will be appended.
void trace_file_begin_closing(struct trace_file *file);
bool trace_file_is_closed(struct trace_file *file);
// Waits for the rest to be written, for as long as it makes progress, and returns the first failure.
MUST_CHECK int trace_file_close(struct trace_file *file, uint64_t *ret_size, struct error *err);

// Takes the bytes, and leaves an empty buffer.
void trace_file_append(struct trace_file *file, struct buffer *blocks);
// Bytes that were handed over and are not written yet.
size_t trace_file_backlog(struct trace_file *file);
// Waits until the backlog is below that size, for as long as the file makes progress. False if it gave up.
bool trace_file_await_backlog(struct trace_file *file, size_t size);
uint64_t trace_file_size(struct trace_file *file);
// After a failure nothing more is written.
bool trace_file_has_failed(struct trace_file *file);
