// Parses .nettrace versions 4 to 6 from bytes as they arrive, in pieces of any size. It does no I/O. One thread at a
// time. Memory follows the bytes that were really fed, never a length that they claim, and has a fixed ceiling.
#pragma once
#include "base/error.h"
#include "nettrace-format/schema.h"

struct nettrace_reader;

struct nettrace_key {
	const char *key;
	const char *value;
};

// Lives as long as the reader. Text, here and below, is as the trace has it: any bytes but zero.
struct nettrace_file_header {
	uint32_t version;	   // 4, which stands for 5 too, or 6.
	uint64_t start_ticks;	   // On the events' clock.
	uint64_t start_unix_ns;	   // The same instant in UTC; 0 if the trace gives no valid date.
	uint64_t ticks_per_second; // Never 0.
	uint32_t pointer_size;	   // 4 or 8.
	uint32_t pid;		   // 0 if the trace is not about one process.
	uint32_t cpu_count;	   // 0 if unknown.
	const struct nettrace_key *keys;
	size_t key_count;
};

// One metadata row. It lives until the `forget` handler has been told of it.
struct nettrace_metadata {
	const struct event_schema *schema; // Its tree of fields is complete, and holds only known type codes.
	void *user;			   // For the handlers; starts as NULL.
	bool is_unwanted; // For the handlers to set. Its later events only go to `skipped`, and may count as lost.
};

// For the handlers: kept with a stack of the file while it is defined, and zeroed at first.
struct nettrace_stack_note {
	const void *key, *value;
};

// Its pointers, but for metadata, last for the call.
struct nettrace_event {
	struct nettrace_metadata *metadata;
	uint64_t ticks;
	uint32_t pid;
	uint64_t tid;
	const char *thread_name; // NULL if it has none.
	uint32_t cpu;		 // Or NETTRACE_NO_CPU.
	const uint64_t *frames;	 // Leaf first.
	size_t frame_count;
	struct nettrace_stack_note *stack_note; // May be NULL.
	const uint8_t *activity_id;		// GUID_SIZE bytes each, or NULL.
	const uint8_t *related_activity_id;
	const uint8_t *payload;
	size_t payload_size;
	// The schema's, unless a label of this event overrides them.
	uint64_t keywords;
	uint8_t version;
	uint8_t level;
	uint8_t opcode;
	// No later event in the trace is older, unless it is late. Events come in the trace's order, which need not be
	// time's.
	bool sorted;
	bool is_late; // It reached rec-trace after later ones were written. `ticks` is its true time.
};

// Any may be NULL. None may feed or destroy the reader.
struct nettrace_handlers {
	void (*header)(void *context, const struct nettrace_file_header *header);
	void (*metadata)(void *context, struct nettrace_metadata *metadata);
	// The row is about to be freed, at the latest by nettrace_reader_destroy: release its `user`.
	void (*forget)(void *context, struct nettrace_metadata *metadata);
	void (*event)(void *context, const struct nettrace_event *event);
	void (*skipped)(void *context);
	// Sequence numbers show that `count` events were dropped before `ticks`.
	void (*lost)(void *context, uint64_t ticks, uint64_t count);
	bool ignores_frames;	// Events then come without them, which saves two cache misses for each.
	bool ignores_checksums; // For a caller that has read the trace before, and knows where its damage begins.
};

// handlers is copied.
struct nettrace_reader *nettrace_reader_create(const struct nettrace_handlers *handlers, void *context);
void nettrace_reader_destroy(struct nettrace_reader *reader);
// Sets the ceiling on the metadata, threads, stacks and labels held at one time, which is 512 MB at first. A runtime's
// stream needs far less. One block, of at most 16 MB, is held besides.
void nettrace_reader_limit_memory(struct nettrace_reader *reader, size_t bytes);
// Says that the bytes come straight from their writer, where no disk can have damaged them. That spares a pass over
// each block.
void nettrace_reader_expect_stream(struct nettrace_reader *reader);

// Calls the handlers for every block that these bytes complete. No event comes from a damaged part of the input, as far
// as damage.h can tell where there are no checksums. A failure is ERROR_INPUT and is final; what was delivered before
// it stands:
//   -ENOEXEC          another kind of file, named if it is a known one
//   -EPROTONOSUPPORT  a version other than 4 to 6
//   -EBADMSG          malformed, with the offset
//   -E2BIG            it needs more memory than the ceiling
MUST_CHECK int nettrace_reader_feed(struct nettrace_reader *reader, const void *bytes, size_t size, struct error *err);
// The same without a copy: write up to `size` bytes into the room, and commit them.
uint8_t *nettrace_reader_reserve(struct nettrace_reader *reader, size_t size);
MUST_CHECK int nettrace_reader_commit(struct nettrace_reader *reader, size_t size, struct error *err);
// Whether an end marker has been read. Feed a file to its end all the same: zeros look like one in version 6.
bool nettrace_reader_has_ended(const struct nettrace_reader *reader);
// Call it once there is no more input: it may deliver the last block. It says how the input ended: 0 if cleanly,
// -ENODATA if it is empty or was cut short (every whole block has been delivered), or the failure of an earlier feed.
MUST_CHECK int nettrace_reader_finish(struct nettrace_reader *reader, struct error *err);

// Nanoseconds for a count of ticks; UINT64_MAX if they do not fit.
uint64_t nettrace_ticks_to_ns(const struct nettrace_file_header *header, uint64_t ticks);
