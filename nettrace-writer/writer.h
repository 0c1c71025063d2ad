// Encodes .nettrace version 6 into memory. It knows nothing of Linux or of files. One thread at a time.
//
// Every row is flagged as sorted and comes from one capture thread, and nothing is written that TraceEvent 3.1.23
// rejects. Metadata ids last for the whole trace. Thread and stack ids last for an epoch: readers hold both tables in
// memory, so the caller begins a new epoch from time to time and defines again what it still uses.
#pragma once
#include "base/buffer.h"
#include "nettrace-format/schema.h"

#define NETTRACE_MAX_FRAMES 8190 // Readers lose or mangle a deeper stack.
#define NETTRACE_MAX_PAYLOAD 65535
#define NETTRACE_END_SIZE 4 // The end of a trace is this many zero bytes, which the caller appends.

struct nettrace_writer;

struct nettrace_key_value {
	const char *key;
	const char *value;
};

struct nettrace_header {
	uint64_t start_ns;	// On the events' clock.
	uint64_t start_unix_ns; // The same instant in UTC.
	const struct nettrace_key_value *keys;
	size_t key_count;
};

struct nettrace_row {
	// A time before the previous row's, or before the start, is written as that time, with the difference in a
	// label.
	uint64_t time_ns;
	uint32_t metadata_id;
	uint32_t thread_id;
	uint32_t stack_id;	    // 0 for none.
	uint32_t cpu;		    // Or NETTRACE_NO_CPU.
	const uint8_t *activity_id; // GUID_SIZE bytes each, or NULL.
	const uint8_t *related_activity_id;
	const void *payload;
	uint16_t payload_size;
};

struct nettrace_writer *nettrace_writer_create(const struct nettrace_header *header);
void nettrace_writer_destroy(struct nettrace_writer *writer);

// Where a trace stands after nettrace_writer_take.
struct nettrace_position {
	uint64_t time_ns;
	uint64_t lost;
	uint32_t sequence;
	uint32_t last_metadata_id;
	uint32_t last_thread_id;
};

struct nettrace_position nettrace_writer_position(const struct nettrace_writer *writer);
// A writer whose blocks can follow at that position, in place of what the first one wrote next. Its rows must have no
// stacks or activities.
struct nettrace_writer *nettrace_writer_resume(const struct nettrace_position *position);

// Each returns an id above 0. Text may be any bytes: it is written as valid UTF-8. A schema whose fields do not fit a
// row, or that no reader accepts, is written without fields.
uint32_t nettrace_writer_add_metadata(struct nettrace_writer *writer, const struct event_schema *schema);
// name may be NULL.
uint32_t nettrace_writer_add_thread(struct nettrace_writer *writer, uint32_t pid, uint32_t tid, const char *name);
// Leaf first, from 1 to NETTRACE_MAX_FRAMES addresses. A stack that the epoch has already keeps its id.
uint32_t nettrace_writer_add_stack(struct nettrace_writer *writer, const uint64_t *addresses, size_t count);
// The same in steps, for stacks that share their callers. A key stands for those addresses followed by the callers'
// (0 for none), in every epoch. Finding gives 0 if this epoch lacks the stack.
uint64_t nettrace_writer_stack_key(const struct nettrace_writer *writer, const uint64_t *addresses, size_t count,
				   uint64_t callers_key);
uint32_t nettrace_writer_find_stack(const struct nettrace_writer *writer, uint64_t key);
uint32_t nettrace_writer_add_new_stack(struct nettrace_writer *writer, uint64_t key, const uint64_t *addresses,
				       size_t count);

void nettrace_writer_add_row(struct nettrace_writer *writer, const struct nettrace_row *row);
// Readers add count to their total of lost events once a later row follows.
void nettrace_writer_add_lost(struct nettrace_writer *writer, uint64_t count);

// Whether readers hold so many stacks and threads by now that a new epoch is in order.
bool nettrace_writer_epoch_is_full(const struct nettrace_writer *writer);
// Writes a sequence point that voids every thread and stack id.
void nettrace_writer_begin_epoch(struct nettrace_writer *writer);

// About how many bytes nettrace_writer_take would give now.
size_t nettrace_writer_pending_size(const struct nettrace_writer *writer);
// Appends all that was added since the last call, as whole blocks, to out. The first call starts with the file's
// header. Everything taken so far, plus the end, is a valid trace provided that it holds a row.
void nettrace_writer_take(struct nettrace_writer *writer, struct buffer *out);
