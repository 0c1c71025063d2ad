// Blocks are copied as they are, but for the event blocks that get rows: those are cut in two, and the new rows go in a
// block between. They come from a capture thread of their own, so that the sequence numbers of the others, which count
// the lost events, stay as they are.
#include "trace/splice.h"

#include "base/file.h"
#include "nettrace-format/checksum.h"
#include "nettrace-reader/rows.h"
#include "nettrace-writer/encode.h"
#include "trace/model.h"

#define FILE_START_SIZE (NETTRACE_MAGIC_SIZE + 3 * sizeof(uint32_t))
#define FLUSH_SIZE (1 << 20)

struct splice {
	const struct trace_input *input;
	uint64_t offset; // Of the next block.
	// The block that was read last, after its checksum if it has one.
	struct buffer bytes;
	unsigned kind;
	struct cursor body;
	bool has_checksum;

	const struct spliced_row *rows, *rows_end;
	uint64_t ordinal; // Of the next event.
	uint32_t last_metadata_id;
	struct map metadata_ids; // By schema, for those that readers know at this point.
	uint64_t capture_thread;
	bool has_capture_thread;
	uint32_t sequence;

	struct buffer out;
	int fd, failure;
};

static void splice_free(struct splice *splice)
{
	buffer_free(&splice->bytes);
	buffer_free(&splice->out);
	map_free(&splice->metadata_ids);
}

static bool read_more(struct splice *splice, size_t size)
{
	uint64_t offset = splice->input->start + splice->offset + splice->bytes.size;
	return file_read_at(splice->input->fd, buffer_extend(&splice->bytes, size), size, offset) == 0;
}

// False at the end marker, or where no whole block follows.
static bool read_block(struct splice *splice)
{
	splice->bytes.size = 0;
	splice->has_checksum = false;
	for (uint32_t word;; splice->has_checksum = true) {
		if (!read_more(splice, sizeof(word)))
			return false;
		memcpy(&word, splice->bytes.data + splice->bytes.size - sizeof(word), sizeof(word));
		size_t size = word & BLOCK_MAX_SIZE;
		splice->kind = word >> BLOCK_KIND_SHIFT;
		if (splice->kind == BLOCK_END || !read_more(splice, size))
			return false;
		splice->body = cursor_over(splice->bytes.data + splice->bytes.size - size, size);
		if (splice->has_checksum || splice->kind != BLOCK_CHECKSUM || size != sizeof(uint32_t))
			break;
	}
	splice->offset += splice->bytes.size;
	return true;
}

// Readers refuse a second definition of an id, even if the trace's own comes later.
static void find_free_ids(struct splice *splice)
{
	for (splice->offset = FILE_START_SIZE; read_block(splice);) {
		if (splice->kind != BLOCK_METADATA && splice->kind != BLOCK_THREAD)
			continue;
		struct cursor *body = &splice->body;
		if (splice->kind == BLOCK_METADATA)
			cursor_skip(body, cursor_u16(body));
		while (body->left && !body->overrun) {
			struct cursor definition = cursor_split(body, cursor_u16(body));
			uint64_t id = cursor_varint(&definition);
			if (splice->kind == BLOCK_METADATA)
				splice->last_metadata_id = MAX(splice->last_metadata_id, (uint32_t)id);
			else
				splice->capture_thread = MAX(splice->capture_thread, id + 1);
		}
	}
}

static void flush(struct splice *splice)
{
	if (!splice->failure)
		splice->failure = file_write_waiting(splice->fd, splice->out.data, splice->out.size);
	splice->out.size = 0;
}

// Empties the body. A trace has a checksum for each block or for none.
static void put_block(struct splice *splice, enum block_kind kind, struct buffer *body)
{
	if (body->size > BLOCK_MAX_SIZE)
		splice->failure = -EOVERFLOW;
	uint32_t word = body->size | (uint32_t)kind << BLOCK_KIND_SHIFT;
	if (splice->has_checksum) {
		buffer_u32(&splice->out, sizeof(uint32_t) | (uint32_t)BLOCK_CHECKSUM << BLOCK_KIND_SHIFT);
		buffer_u32(&splice->out, block_checksum(word, body->data, body->size));
	}
	buffer_u32(&splice->out, word);
	buffer_put(&splice->out, body->data, body->size);
	body->size = 0;
	if (splice->out.size >= FLUSH_SIZE)
		flush(splice);
}

// In the compressed form, as the first row of a block.
static void put_first_row(struct buffer *out, const struct row *row)
{
	buffer_u8(out, ROW_METADATA_ID | ROW_SEQUENCE | ROW_THREAD | ROW_STACK_ID | ROW_LABEL_LIST | ROW_PAYLOAD_SIZE |
			       (row->sorted ? ROW_SORTED : 0));
	const uint64_t numbers[] = { row->metadata_id, row->sequence - 1, row->capture_thread,
				     row->cpu,	       row->thread,	  row->stack_id,
				     row->ticks,       row->labels_id,	  row->payload_size };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		buffer_varint(out, numbers[i]);
	buffer_put(out, row->payload, row->payload_size);
}

static void define_capture_thread(struct splice *splice)
{
	CLEANUP(buffer_free) struct buffer body = { 0 };
	size_t opened_at = encode_open_sized(&body);
	buffer_varint(&body, splice->capture_thread);
	buffer_put(&body, (const uint8_t[]){ THREAD_ITEM_PID, 0, THREAD_ITEM_TID, 0 }, 4);
	encode_close_sized(&body, opened_at);
	put_block(splice, BLOCK_THREAD, &body);
	splice->has_capture_thread = true;
	splice->sequence = 0;
}

static uint32_t metadata_id_of(struct splice *splice, const struct event_schema *schema)
{
	uintptr_t id = (uintptr_t)map_get(&splice->metadata_ids, (uintptr_t)schema);
	if (id)
		return id;
	id = ++splice->last_metadata_id ?: ++splice->last_metadata_id;
	map_put(&splice->metadata_ids, (uintptr_t)schema, (void *)id);
	CLEANUP(buffer_free) struct buffer body = { 0 };
	buffer_u16(&body, 0); // The size of the block's header.
	encode_metadata(&body, id, schema);
	put_block(splice, BLOCK_METADATA, &body);
	return id;
}

static bool has_row_after(const struct splice *splice, uint64_t ordinal)
{
	return splice->rows < splice->rows_end && splice->rows->after_ordinal == ordinal;
}

static void put_new_rows(struct splice *splice, const struct row *before, uint64_t ordinal)
{
	if (!splice->has_capture_thread)
		define_capture_thread(splice);
	CLEANUP(buffer_free) struct buffer body = { 0 };
	for (; has_row_after(splice, ordinal); splice->rows++) {
		const struct buffer *payload = &splice->rows->payload;
		uint32_t metadata_id = metadata_id_of(splice, splice->rows->schema);
		splice->sequence++;
		if (body.size) {
			buffer_u8(&body, ROW_METADATA_ID | ROW_PAYLOAD_SIZE | (before->sorted ? ROW_SORTED : 0));
			buffer_varint(&body, metadata_id);
			buffer_varint(&body, 0); // The time since the previous row.
			buffer_varint(&body, payload->size);
			buffer_put(&body, payload->data, payload->size);
		} else {
			buffer_u16(&body, EVENT_BLOCK_HEADER_SIZE);
			buffer_u16(&body, EVENT_BLOCK_COMPRESSED);
			buffer_u64(&body, before->ticks);
			buffer_u64(&body, before->ticks);
			put_first_row(&body, &(struct row){ metadata_id, splice->sequence, splice->capture_thread,
							    before->thread, before->cpu, .ticks = before->ticks,
							    .payload_size = payload->size, .payload = payload->data,
							    .sorted = before->sorted });
		}
		if (body.size >= FLUSH_SIZE)
			put_block(splice, BLOCK_EVENT, &body);
	}
	if (body.size)
		put_block(splice, BLOCK_EVENT, &body);
}

// Returns false, and writes nothing, if the block gets no rows.
static bool cut_event_block(struct splice *splice)
{
	struct row_cursor rows = row_cursor_over(splice->body, NETTRACE_MAJOR_VERSION);
	const uint8_t *header = splice->body.pos, *kept = rows.bytes.pos;
	size_t header_size = splice->body.left - rows.bytes.left;
	CLEANUP(buffer_free) struct buffer part = { 0 };
	buffer_put(&part, header, header_size);
	bool was_cut = false, is_first_after_cut = false;
	for (; row_cursor_next(&rows); splice->ordinal++) {
		// The rows that follow say only how they differ from this one.
		if (is_first_after_cut && rows.compressed) {
			put_first_row(&part, &rows.row);
			kept = rows.bytes.pos;
		}
		is_first_after_cut = has_row_after(splice, splice->ordinal);
		if (!is_first_after_cut)
			continue;
		buffer_put(&part, kept, rows.bytes.pos - kept);
		kept = rows.bytes.pos;
		put_block(splice, BLOCK_EVENT, &part);
		put_new_rows(splice, &rows.row, splice->ordinal);
		buffer_put(&part, header, header_size);
		was_cut = true;
	}
	if (was_cut)
		buffer_put(&part, kept, header + splice->body.left - kept);
	if (part.size > header_size)
		put_block(splice, BLOCK_EVENT, &part);
	return was_cut;
}

static void pass_sequence_point(struct splice *splice)
{
	struct cursor body = cursor_at(splice->body, sizeof(uint64_t));
	uint32_t flags = cursor_u32(&body);
	if (flags & SEQUENCE_POINT_FORGET_THREADS)
		splice->has_capture_thread = false;
	if (flags & SEQUENCE_POINT_FORGET_METADATA)
		map_free(&splice->metadata_ids);
}

static bool copy_bytes(struct splice *splice, uint64_t end)
{
	for (; splice->offset < end && !splice->failure; splice->offset += splice->bytes.size) {
		splice->bytes.size = 0;
		if (!read_more(splice, MIN(end - splice->offset, FLUSH_SIZE)))
			return false;
		buffer_put(&splice->out, splice->bytes.data, splice->bytes.size);
		flush(splice);
	}
	return true;
}

int trace_splice(const struct trace *trace, const struct spliced_row *rows, size_t count, int fd, const char *name,
		 struct error *err)
{
	CLEANUP(splice_free)
	struct splice splice = { .input = &trace->files->input, .rows = rows, .rows_end = rows + count, .fd = fd };
	find_free_ids(&splice);
	splice.offset = 0;
	bool is_whole = copy_bytes(&splice, FILE_START_SIZE);
	while (!splice.failure && read_block(&splice)) {
		if (splice.kind == BLOCK_SEQUENCE_POINT)
			pass_sequence_point(&splice);
		if (splice.kind != BLOCK_EVENT || !cut_event_block(&splice))
			buffer_put(&splice.out, splice.bytes.data, splice.bytes.size);
		if (splice.out.size >= FLUSH_SIZE)
			flush(&splice);
	}
	// A recorder that is still at work has its next blocks behind the end marker.
	if (trace->contents.is_damaged)
		is_whole &= copy_bytes(&splice, splice.input->size);
	else
		buffer_u32(&splice.out, 0);
	flush(&splice);
	if (splice.failure) {
		error_set(err, splice.failure, "cannot write %s", name);
		error_advise(err, "Make room, or choose another place with --output.");
		return splice.failure;
	}
	if (!is_whole || splice.ordinal < trace->contents.event_count)
		return error_say(err, ERROR_INPUT, -ESTALE, "%s was replaced while it was being read",
				 splice.input->name);
	return 0;
}
