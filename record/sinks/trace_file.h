// Puts a trace's blocks on disk from a thread of its own, so that the file is a valid trace at every moment.
//
// The file ends in an end marker. New blocks are written behind it, all but their first four bytes and with a new
// marker; those four bytes then overwrite the old one. So each batch of blocks is in the file whole or not at all. A
// pipe gets its marker when it is closed.
#pragma once
#include "base/buffer.h"
#include "record/sinks/interrupts.h"
#include "record/sinks/output_rescue.h"

// This much room is kept allocated behind the end, so that a trace on a full disk can still say how it ended.
#define TRACE_FILE_RESERVE (16 * 1024)

struct trace_file;

struct closed_file {
	char *path;    // A new string, or NULL if there is no file.
	uint64_t held; // As trace_file_held.
	uint64_t size;
	enum output_fate fate;
};

// Whoever looks after a file while it is written, and afterwards. One of the last two calls ends the custody, unless
// the file's thread is stuck.
struct file_custody {
	// On that thread: before the file is created, and again before it is closed, since its folder may be gone.
	void (*claim)(struct file_custody *custody);
	// On that thread, once the file is closed or has failed to be made. `failure` is 0 or a negative errno. Returns
	// the path that it gave the file, as a new string, or NULL.
	char *(*hand_over)(struct file_custody *custody, uint64_t end_ns, bool is_whole, int failure);
	// If the thread could not be started. It does not block.
	void (*give_up)(struct file_custody *custody);
};

// Publishes the file with these blocks, which must make a valid trace. Takes over the file, even when it fails.
MUST_CHECK int trace_file_create(struct output_file *file, struct buffer *first_blocks, struct trace_file **ret,
				 struct error *err);
// The same for a file that its thread opens, and publishes with the first blocks that are appended. The custody may be
// NULL.
struct trace_file *trace_file_create_later(const char *path, struct output_naming naming, struct file_custody *custody);
// For the custody, before the closing begins: the time of the last event, and whether the trace has all of them.
void trace_file_set_ending(struct trace_file *file, uint64_t end_ns, bool is_whole);
// Nothing more will be appended. The thread writes the rest, and syncs the file.
void trace_file_begin_closing(struct trace_file *file);
bool trace_file_is_closed(struct trace_file *file);
// Waits as trace_file_wait does, frees the struct, and returns the first failure. It fills *ret in any case.
MUST_CHECK int trace_file_close(struct trace_file *file, const struct interrupts *interrupts, struct closed_file *ret,
				struct error *err);

// Takes the bytes as one batch, and leaves an empty buffer. After a failure, batches are dropped.
void trace_file_append(struct trace_file *file, struct buffer *blocks);
// The same for a last batch of less than TRACE_FILE_RESERVE, which is tried even after a failure.
void trace_file_append_last(struct trace_file *file, struct buffer *blocks);
// Bytes that were handed over and are neither written nor dropped yet.
size_t trace_file_backlog(struct trace_file *file);
// Waits until the backlog is at most that. Returns false, now and ever after, if it gives up: the output has stalled,
// or the user will not wait.
bool trace_file_wait(struct trace_file *file, size_t backlog, const struct interrupts *interrupts);
// The bytes of the batches that the file holds.
uint64_t trace_file_held(struct trace_file *file);
// The first failure, or NULL.
const struct error *trace_file_failure(struct trace_file *file);
