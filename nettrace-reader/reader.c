// Cuts the input into blocks. Each step either takes one whole unit (the file's start, an object or a block), or
// leaves its cursor overrun and has no effect, to be tried again when more bytes have come.
#include "nettrace-reader/reader.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "nettrace-format/checksum.h"
#include "nettrace-format/format.h"
#include "nettrace-reader/damage.h"
#include "nettrace-reader/file_kind.h"
#include "nettrace-reader/state.h"

#define DEFAULT_MEMORY_LIMIT ((size_t)512 << 20)
#define FEED_SLICE_SIZE ((size_t)256 << 10)

// Versions 4 and 5 wrap their blocks in the objects of a general serializer.
#define V4_SERIALIZER "!FastSerialization.1"
#define V4_OBJECT_START "\5\5\1" // An object begins, its type begins, and that has no type of its own.
#define V4_END_OF_OBJECT 6
#define V4_END_OF_STREAM 1
#define V4_MAX_NAME_SIZE 64
#define V4_TRACE_SIZE 48
#define V4_BLOCK_ALIGNMENT 4
#define V4_LAST_VERSION 5

struct nettrace_reader {
	struct reader_state state;
	struct buffer pending;
	uint64_t offset; // Of the unit being parsed.
	bool has_header;
	bool has_checksums; // One has been met, so every later block must have its own.
	bool is_stream;
	bool ended;
	bool input_ended;
	int failure;
	struct error error;
};

struct nettrace_reader *nettrace_reader_create(const struct nettrace_handlers *handlers, void *context)
{
	struct nettrace_reader *reader = xcalloc(1, sizeof(*reader));
	reader->state.handlers = *handlers;
	reader->state.context = context;
	reader->state.memory_limit = DEFAULT_MEMORY_LIMIT;
	return reader;
}

void nettrace_reader_destroy(struct nettrace_reader *reader)
{
	if (!reader)
		return;
	reader_state_free(&reader->state);
	buffer_free(&reader->pending);
	free(reader);
}

void nettrace_reader_limit_memory(struct nettrace_reader *reader, size_t bytes)
{
	reader->state.memory_limit = bytes;
}

void nettrace_reader_expect_stream(struct nettrace_reader *reader)
{
	reader->is_stream = true;
}

static bool is_text(struct cursor bytes, const char *text)
{
	return bytes.left == strlen(text) && memcmp(bytes.pos, text, bytes.left) == 0;
}

static int reject_version(struct nettrace_reader *reader, uint32_t version)
{
	error_say(&reader->error, ERROR_INPUT, -EPROTONOSUPPORT,
		  "the trace has format version %" PRIu32 ", and this program reads versions 4 to 6", version);
	error_advise(&reader->error, version > V4_LAST_VERSION ? "use a newer rec-trace" : "open it with PerfView");
	return -EPROTONOSUPPORT;
}

static int step_start(struct nettrace_reader *reader, struct cursor *c)
{
	struct cursor magic = cursor_split(c, NETTRACE_MAGIC_SIZE);
	if (!c->overrun && !is_text(magic, NETTRACE_MAGIC))
		return file_kind_reject(magic, &reader->error);
	uint32_t serializer_size = cursor_u32(c);
	if (serializer_size) {
		struct cursor serializer = cursor_split(c, strlen(V4_SERIALIZER));
		if (c->overrun)
			return 0;
		if (serializer_size != serializer.left || !is_text(serializer, V4_SERIALIZER))
			return reader_state_malformed(&reader->state, "no format version follows the first word");
		reader->state.header.version = 4;
		return 0;
	}
	uint32_t major = cursor_u32(c);
	cursor_u32(c); // A minor version only adds what readers may skip.
	if (c->overrun)
		return 0;
	reader->state.header.version = major;
	return major == NETTRACE_MAJOR_VERSION ? 0 : reject_version(reader, major);
}

static int parse_block(struct nettrace_reader *reader, unsigned kind, struct cursor body)
{
	struct reader_state *state = &reader->state;
	bool v4 = state->header.version == 4;
	if (reader->has_header == (kind == BLOCK_TRACE))
		return reader_state_malformed(state,
					      reader->has_header ? "it has a second header" : "it has no header");
	switch (kind) {
	case BLOCK_END:
		reader->ended = true;
		return 0;
	case BLOCK_TRACE:
		reader->has_header = true;
		return v4 ? header_parse_v4(state, body) : header_parse_v6(state, body);
	case BLOCK_EVENT:
		return block_parse_rows(state, body);
	case BLOCK_METADATA:
		return v4 ? block_parse_rows(state, body) : block_parse_metadata(state, body);
	case BLOCK_SEQUENCE_POINT:
		return block_parse_sequence_point(state, body);
	case BLOCK_STACK:
		return block_parse_stacks(state, body);
	case BLOCK_THREAD:
		return block_parse_threads(state, body);
	case BLOCK_REMOVE_THREAD:
		return block_parse_removed_threads(state, body);
	case BLOCK_LABEL_LIST:
		return block_parse_labels(state, body);
	default: // The format asks readers to skip what they do not know.
		return 0;
	}
}

static int parse_unchecked_block(struct nettrace_reader *reader, unsigned kind, struct cursor body,
				 enum block_sequel sequel)
{
	const char *damage = reader->is_stream ? NULL : damage_find(&reader->state, kind, &body, sequel);
	int rc = !damage || body.left ? parse_block(reader, kind, body) : 0;
	return rc == 0 && damage ? reader_state_malformed(&reader->state, damage) : rc;
}

static int step_checked_block(struct nettrace_reader *reader, struct cursor checksum, struct cursor *c)
{
	uint32_t word = cursor_u32(c);
	struct cursor body = cursor_split(c, word & BLOCK_MAX_SIZE);
	if (c->overrun)
		return 0;
	if (!reader->state.handlers.ignores_checksums &&
	    cursor_u32(&checksum) != block_checksum(word, body.pos, body.left))
		return reader_state_malformed(&reader->state, "a block does not match its checksum");
	reader->has_checksums = true;
	return parse_block(reader, word >> BLOCK_KIND_SHIFT, body);
}

// Whether a block's last zeros are its own depends on what follows. Leaves c overrun if that has not come yet.
static enum block_sequel find_sequel(const struct nettrace_reader *reader, struct cursor body, struct cursor *c)
{
	struct cursor next = *c;
	if (!body.left || body.pos[body.left - 1] || cursor_uint(&next, MIN(next.left, sizeof(uint32_t))))
		return SEQUEL_BLOCK;
	if (next.left)
		return SEQUEL_ZEROS;
	c->overrun = !reader->input_ended;
	return SEQUEL_END;
}

static int step_v6(struct nettrace_reader *reader, struct cursor *c)
{
	uint32_t word = cursor_u32(c);
	unsigned kind = word >> BLOCK_KIND_SHIFT;
	if (word && kind == BLOCK_END)
		return reader_state_malformed(&reader->state, "no block begins where the previous one ends");
	struct cursor body = cursor_split(c, word & BLOCK_MAX_SIZE);
	if (c->overrun)
		return 0;
	if (kind == BLOCK_CHECKSUM && body.left == sizeof(uint32_t))
		return step_checked_block(reader, body, c);
	if (reader->has_checksums && kind != BLOCK_END)
		return reader_state_malformed(&reader->state, "a block lacks its checksum");
	enum block_sequel sequel = find_sequel(reader, body, c);
	return c->overrun ? 0 : parse_unchecked_block(reader, kind, body, sequel);
}

// UINT8_MAX for an unknown name.
static unsigned find_v4_kind(struct cursor name)
{
	static const char *const names[] = {
		[BLOCK_TRACE] = "Trace",
		[BLOCK_EVENT] = "EventBlock",
		[BLOCK_METADATA] = "MetadataBlock",
		[BLOCK_SEQUENCE_POINT] = "SPBlock",
		[BLOCK_STACK] = "StackBlock",
	};
	for (unsigned kind = BLOCK_TRACE; kind < ARRAY_SIZE(names); kind++)
		if (is_text(name, names[kind]))
			return kind;
	return UINT8_MAX;
}

static int step_v4_body(struct nettrace_reader *reader, unsigned kind, struct cursor *c, const uint8_t *object_start)
{
	uint32_t size = V4_TRACE_SIZE;
	if (kind != BLOCK_TRACE) {
		size = cursor_u32(c);
		if (size > BLOCK_MAX_SIZE)
			return reader_state_malformed(&reader->state, "a block claims to be larger than 16 MB");
		uint64_t offset = reader->offset + (c->pos - object_start);
		cursor_skip(c, ALIGN_UP(offset, V4_BLOCK_ALIGNMENT) - offset);
	}
	struct cursor body = cursor_split(c, size);
	uint8_t end = cursor_u8(c);
	if (c->overrun)
		return 0;
	if (end != V4_END_OF_OBJECT)
		return reader_state_malformed(&reader->state, "a block does not end where its size says");
	return parse_unchecked_block(reader, kind, body, SEQUEL_BLOCK);
}

static int step_v4(struct nettrace_reader *reader, struct cursor *c)
{
	const uint8_t *object_start = c->pos;
	struct cursor peek = *c;
	if (cursor_u8(&peek) == V4_END_OF_STREAM)
		return parse_block(reader, BLOCK_END, cursor_split(c, 1));

	struct cursor start = cursor_split(c, strlen(V4_OBJECT_START));
	uint32_t version = cursor_u32(c);
	uint32_t oldest_reader = cursor_u32(c);
	uint32_t name_size = cursor_u32(c);
	if (!c->overrun && (!is_text(start, V4_OBJECT_START) || name_size > V4_MAX_NAME_SIZE))
		return reader_state_malformed(&reader->state, "no block begins where the previous one ends");
	unsigned kind = find_v4_kind(cursor_split(c, name_size));
	uint8_t end = cursor_u8(c);
	if (c->overrun)
		return 0;
	if (end != V4_END_OF_OBJECT)
		return reader_state_malformed(&reader->state, "a block's name does not end where its size says");
	if (kind == BLOCK_TRACE && (version < 4 || oldest_reader > V4_LAST_VERSION))
		return reject_version(reader, version);
	return step_v4_body(reader, kind, c, object_start);
}

static int step(struct nettrace_reader *reader, struct cursor *c)
{
	if (!reader->state.header.version)
		return step_start(reader, c);
	return reader->state.header.version == 4 ? step_v4(reader, c) : step_v6(reader, c);
}

// The end marker of version 6 is four zeros, so it is the end only if nothing follows.
static int check_end(struct nettrace_reader *reader)
{
	if (!reader->ended || !reader->pending.size || reader->state.header.version == 4)
		return 0;
	reader->offset -= sizeof(uint32_t);
	return reader_state_malformed(&reader->state,
				      "there are zeros where a block should begin, and the file goes on");
}

static int parse_pending(struct nettrace_reader *reader)
{
	size_t used = 0;
	while (!reader->ended) {
		struct cursor c = cursor_over(reader->pending.data + used, reader->pending.size - used);
		int rc = step(reader, &c);
		if (rc < 0)
			return rc;
		if (c.overrun)
			break;
		size_t size = reader->pending.size - used - c.left;
		used += size;
		reader->offset += size;
	}
	if (used)
		buffer_consume(&reader->pending, used);
	return check_end(reader);
}

static int report_failure(struct nettrace_reader *reader, struct error *err)
{
	if (!reader->state.problem) {
		*err = reader->error;
		return reader->failure;
	}
	error_say(err, ERROR_INPUT, reader->failure, "the trace is %s at byte %" PRIu64 ": %s",
		  reader->failure == -E2BIG ? "too large to read" : "damaged", reader->offset, reader->state.problem);
	error_advise(err, "copy it again from where it was recorded, as binary data, or record it again");
	return reader->failure;
}

uint8_t *nettrace_reader_reserve(struct nettrace_reader *reader, size_t size)
{
	return buffer_reserve(&reader->pending, size);
}

int nettrace_reader_commit(struct nettrace_reader *reader, size_t size, struct error *err)
{
	if (!reader->failure && !(reader->ended && reader->state.header.version == 4)) {
		reader->pending.size += size;
		reader->failure = parse_pending(reader);
	}
	return reader->failure ? report_failure(reader, err) : 0;
}

int nettrace_reader_feed(struct nettrace_reader *reader, const void *bytes, size_t size, struct error *err)
{
	struct cursor input = cursor_over(bytes, size);
	while (input.left && !reader->failure && !(reader->ended && reader->state.header.version == 4)) {
		struct cursor slice = cursor_split(&input, MIN(input.left, FEED_SLICE_SIZE));
		buffer_put(&reader->pending, slice.pos, slice.left);
		reader->failure = parse_pending(reader);
	}
	return reader->failure ? report_failure(reader, err) : 0;
}

bool nettrace_reader_has_ended(const struct nettrace_reader *reader)
{
	return reader->ended;
}

int nettrace_reader_finish(struct nettrace_reader *reader, struct error *err)
{
	reader->input_ended = true;
	if (!reader->failure && reader->pending.size)
		reader->failure = parse_pending(reader);
	if (reader->failure)
		return report_failure(reader, err);
	if (reader->ended)
		return 0;
	struct cursor rest = cursor_over(reader->pending.data, reader->pending.size);
	if (!reader->offset && memcmp(rest.pos, NETTRACE_MAGIC, MIN(rest.left, NETTRACE_MAGIC_SIZE)) != 0)
		return file_kind_reject(rest, err);
	uint64_t size = reader->offset + rest.left;
	if (size)
		error_say(err, ERROR_INPUT, -ENODATA,
			  "the trace is cut short after %" PRIu64 " bytes, of which the first %" PRIu64 " are usable",
			  size, reader->offset);
	else
		error_say(err, ERROR_INPUT, -ENODATA, "the trace is empty");
	error_advise(err, "check that its recording had ended, and that it was copied whole");
	return -ENODATA;
}
