// Rows, and each kind of definition, gather in a buffer of their own. A flush turns them all into blocks, definitions
// first, so whatever a row refers to precedes it however the calls were interleaved.
#include "nettrace-writer/writer.h"
#include "base/map.h"

#include <assert.h>
#include <sys/random.h>
#include <time.h>
#include <xxhash.h>

#include "base/time_units.h"
#include "nettrace-format/checksum.h"
#include "nettrace-format/format.h"
#include "nettrace-writer/encode.h"

// A buffer is flushed once it passes this size. No item is much over 64 KB, so blocks stay far below the format's
// limit.
#define FLUSH_SIZE (1 << 20)
#define MAX_ROW_HEADER_SIZE (1 + 9 * VARINT_MAX_SIZE)
#define MAX_TEXT_SIZE 4096
#define MAX_HEADER_KEYS 1024

#define EPOCH_DEFINITION_SIZE (16 << 20)
// Readers take the gap between sequence numbers as a signed 32-bit value, and a number that wraps as a huge loss.
#define MAX_SEQUENCE_GAP (1u << 29)
#define EPOCH_STACKS 65536
#define EPOCH_SEQUENCE (1u << 30)

#define CAPTURE_THREAD 0
#define LABEL_CACHE_BITS 8

// Stacks and label lists are numbered by their position, from the block's first id.
struct numbered_items {
	struct buffer bytes;
	uint32_t last_id;
	uint32_t pending;
};

struct label_list {
	uint8_t activity_id[GUID_SIZE];
	uint8_t related_activity_id[GUID_SIZE];
	uint64_t late_ns;
};

struct cached_label_list {
	struct label_list list;
	uint32_t id; // 0 in a free slot.
};

// What the next row of the block is compressed against.
struct previous_row {
	uint64_t time_ns;
	uint32_t sequence;
	uint32_t cpu;
	uint32_t metadata_id;
	uint32_t thread_id;
	uint32_t stack_id;
	uint32_t label_list_id;
	uint32_t payload_size;
};

struct nettrace_writer {
	struct buffer rows;
	struct previous_row previous;
	uint64_t first_row_ns;
	uint64_t time_ns;
	uint32_t sequence;
	uint64_t lost; // Not yet shown as a gap in the sequence.

	struct buffer blocks;
	struct buffer metadata;
	struct buffer threads;
	struct numbered_items stacks;
	struct numbered_items label_lists;
	uint32_t last_metadata_id;
	uint32_t last_thread_id;
	size_t epoch_size;    // Bytes of the definitions that readers hold until the next sequence point.
	uint64_t stack_seed;  // Secret, so that no traced program can make two stacks collide.
	struct map stack_ids; // By key.
	struct cached_label_list label_cache[1 << LABEL_CACHE_BITS];
};

static size_t open_unchecked_block(struct buffer *out)
{
	buffer_u32(out, 0);
	return out->size;
}

// Returns the block's first word.
static uint32_t close_unchecked_block(struct buffer *out, size_t opened_at, enum block_kind kind)
{
	assert(out->size - opened_at <= BLOCK_MAX_SIZE);
	uint32_t word = (out->size - opened_at) | (uint32_t)kind << BLOCK_KIND_SHIFT;
	memcpy(out->data + opened_at - sizeof(word), &word, sizeof(word));
	return word;
}

// The checksum comes first, so that a reader has it before it believes anything in the block.
static size_t open_block(struct buffer *out)
{
	size_t checksum_at = open_unchecked_block(out);
	buffer_u32(out, 0);
	close_unchecked_block(out, checksum_at, BLOCK_CHECKSUM);
	return open_unchecked_block(out);
}

static void close_block(struct buffer *out, size_t opened_at, enum block_kind kind)
{
	uint32_t word = close_unchecked_block(out, opened_at, kind);
	uint32_t checksum = block_checksum(word, out->data + opened_at, out->size - opened_at);
	memcpy(out->data + opened_at - sizeof(word) - sizeof(checksum), &checksum, sizeof(checksum));
}

static void move_bytes(struct buffer *out, struct buffer *from)
{
	buffer_put(out, from->data, from->size);
	from->size = 0;
}

static void flush_numbered(struct numbered_items *items, enum block_kind kind, struct buffer *out)
{
	if (!items->pending)
		return;
	size_t opened_at = open_block(out);
	buffer_u32(out, items->last_id - items->pending + 1);
	buffer_u32(out, items->pending);
	move_bytes(out, &items->bytes);
	close_block(out, opened_at, kind);
	items->pending = 0;
}

static void flush(struct nettrace_writer *writer, struct buffer *out)
{
	if (writer->metadata.size) {
		size_t opened_at = open_block(out);
		buffer_u16(out, 0); // The size of the block's header, which is empty.
		move_bytes(out, &writer->metadata);
		close_block(out, opened_at, BLOCK_METADATA);
	}
	if (writer->threads.size) {
		size_t opened_at = open_block(out);
		move_bytes(out, &writer->threads);
		close_block(out, opened_at, BLOCK_THREAD);
	}
	flush_numbered(&writer->stacks, BLOCK_STACK, out);
	flush_numbered(&writer->label_lists, BLOCK_LABEL_LIST, out);
	if (writer->rows.size) {
		size_t opened_at = open_block(out);
		buffer_u16(out, EVENT_BLOCK_HEADER_SIZE);
		buffer_u16(out, EVENT_BLOCK_COMPRESSED);
		buffer_u64(out, writer->first_row_ns);
		buffer_u64(out, writer->time_ns);
		move_bytes(out, &writer->rows);
		close_block(out, opened_at, BLOCK_EVENT);
		writer->previous = (struct previous_row){ 0 };
	}
}

static void flush_if_large(struct nettrace_writer *writer, const struct buffer *grown)
{
	if (grown->size >= FLUSH_SIZE)
		flush(writer, &writer->blocks);
}

static void put_calendar_time(struct buffer *out, uint64_t unix_ns)
{
	time_t seconds = unix_ns / NS_PER_S;
	struct tm utc;
	gmtime_r(&seconds, &utc);
	const uint16_t parts[] = {
		utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_wday, utc.tm_mday,
		utc.tm_hour,	    utc.tm_min,	    utc.tm_sec,	 unix_ns % NS_PER_S / NS_PER_MS,
	};
	buffer_put(out, parts, sizeof(parts));
}

static void put_file_header(struct buffer *out, const struct nettrace_header *header)
{
	assert(header->key_count <= MAX_HEADER_KEYS);
	buffer_text(out, NETTRACE_MAGIC);
	buffer_u32(out, 0); // Tells this container from the older one.
	buffer_u32(out, NETTRACE_MAJOR_VERSION);
	buffer_u32(out, 0);

	size_t opened_at = open_unchecked_block(out); // No block may precede this one.
	put_calendar_time(out, header->start_unix_ns);
	buffer_u64(out, header->start_ns);
	buffer_u64(out, NS_PER_S);
	buffer_u32(out, sizeof(uint64_t));
	buffer_u32(out, header->key_count);
	for (size_t i = 0; i < header->key_count; i++) {
		encode_string(out, header->keys[i].key, MAX_TEXT_SIZE);
		encode_string(out, header->keys[i].value, MAX_TEXT_SIZE);
	}
	close_unchecked_block(out, opened_at, BLOCK_TRACE);
}

static void define_thread(struct nettrace_writer *writer, uint32_t id, uint32_t pid, uint32_t tid, const char *name)
{
	struct buffer *out = &writer->threads;
	size_t opened_at = encode_open_sized(out);
	buffer_varint(out, id);
	buffer_u8(out, THREAD_ITEM_PID);
	buffer_varint(out, pid);
	buffer_u8(out, THREAD_ITEM_TID);
	buffer_varint(out, tid);
	if (name) {
		buffer_u8(out, THREAD_ITEM_NAME);
		encode_string(out, name, MAX_TEXT_SIZE);
	}
	encode_close_sized(out, opened_at);
	writer->epoch_size += out->size - opened_at;
	flush_if_large(writer, out);
}

struct nettrace_writer *nettrace_writer_create(const struct nettrace_header *header)
{
	struct nettrace_writer *writer = xcalloc(1, sizeof(*writer));
	if (getrandom(&writer->stack_seed, sizeof(writer->stack_seed), GRND_NONBLOCK) < 0)
		writer->stack_seed = header->start_unix_ns;
	writer->time_ns = header->start_ns;
	put_file_header(&writer->blocks, header);
	define_thread(writer, CAPTURE_THREAD, 0, 0, NULL);
	return writer;
}

struct nettrace_position nettrace_writer_position(const struct nettrace_writer *writer)
{
	return (struct nettrace_position){ writer->time_ns, writer->lost, writer->sequence, writer->last_metadata_id,
					   writer->last_thread_id };
}

struct nettrace_writer *nettrace_writer_resume(const struct nettrace_position *position)
{
	struct nettrace_writer *writer = xcalloc(1, sizeof(*writer));
	writer->time_ns = position->time_ns;
	writer->lost = position->lost;
	writer->sequence = position->sequence;
	writer->last_metadata_id = position->last_metadata_id;
	writer->last_thread_id = position->last_thread_id;
	return writer;
}

void nettrace_writer_destroy(struct nettrace_writer *writer)
{
	if (!writer)
		return;
	buffer_free(&writer->rows);
	buffer_free(&writer->blocks);
	buffer_free(&writer->metadata);
	buffer_free(&writer->threads);
	buffer_free(&writer->stacks.bytes);
	buffer_free(&writer->label_lists.bytes);
	map_free(&writer->stack_ids);
	free(writer);
}

uint32_t nettrace_writer_add_metadata(struct nettrace_writer *writer, const struct event_schema *schema)
{
	encode_metadata(&writer->metadata, ++writer->last_metadata_id, schema);
	flush_if_large(writer, &writer->metadata);
	return writer->last_metadata_id;
}

uint32_t nettrace_writer_add_thread(struct nettrace_writer *writer, uint32_t pid, uint32_t tid, const char *name)
{
	define_thread(writer, ++writer->last_thread_id, pid, tid, name);
	return writer->last_thread_id;
}

// Numbers the item of `size` bytes that was just appended.
static uint32_t number_item(struct nettrace_writer *writer, struct numbered_items *items, size_t size)
{
	items->pending++;
	items->last_id++;
	writer->epoch_size += size;
	flush_if_large(writer, &items->bytes);
	return items->last_id;
}

uint64_t nettrace_writer_stack_key(const struct nettrace_writer *writer, const uint64_t *addresses, size_t count,
				   uint64_t callers_key)
{
	return XXH3_64bits_withSeed(addresses, count * sizeof(*addresses), callers_key ?: writer->stack_seed);
}

uint32_t nettrace_writer_find_stack(const struct nettrace_writer *writer, uint64_t key)
{
	return (uintptr_t)map_get(&writer->stack_ids, key);
}

uint32_t nettrace_writer_add_new_stack(struct nettrace_writer *writer, uint64_t key, const uint64_t *addresses,
				       size_t count)
{
	assert(count >= 1 && count <= NETTRACE_MAX_FRAMES);
	size_t size = count * sizeof(*addresses);
	buffer_u32(&writer->stacks.bytes, size);
	buffer_put(&writer->stacks.bytes, addresses, size);
	uint32_t id = number_item(writer, &writer->stacks, sizeof(uint32_t) + size);
	if (id <= EPOCH_STACKS)
		map_put(&writer->stack_ids, key, (void *)(uintptr_t)id);
	return id;
}

uint32_t nettrace_writer_add_stack(struct nettrace_writer *writer, const uint64_t *addresses, size_t count)
{
	uint64_t key = nettrace_writer_stack_key(writer, addresses, count, 0);
	return nettrace_writer_find_stack(writer, key) ?: nettrace_writer_add_new_stack(writer, key, addresses, count);
}

// The events of an activity come close together, so a small cache spares most repeats of its ids.
static uint32_t label_list_for(struct nettrace_writer *writer, const struct nettrace_row *row, uint64_t late_ns)
{
	struct label_list list = { .late_ns = late_ns };
	if (row->activity_id)
		memcpy(list.activity_id, row->activity_id, GUID_SIZE);
	if (row->related_activity_id)
		memcpy(list.related_activity_id, row->related_activity_id, GUID_SIZE);
	uint64_t words[sizeof(list) / sizeof(uint64_t)], hash = 0;
	memcpy(words, &list, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
	struct cached_label_list *cached = &writer->label_cache[hash >> (64 - LABEL_CACHE_BITS)];
	if (cached->id && memcmp(&cached->list, &list, sizeof(list)) == 0)
		return cached->id;

	struct buffer *out = &writer->label_lists.bytes;
	size_t start = out->size;
	if (late_ns) {
		buffer_u8(out, LABEL_NUMBER | (row->activity_id || row->related_activity_id ? 0 : LABEL_LAST));
		encode_string(out, LATE_LABEL, MAX_TEXT_SIZE);
		buffer_varint(out, late_ns << 1); // Zigzag.
	}
	if (row->activity_id) {
		buffer_u8(out, LABEL_ACTIVITY_ID | (row->related_activity_id ? 0 : LABEL_LAST));
		buffer_put(out, row->activity_id, GUID_SIZE);
	}
	if (row->related_activity_id) {
		buffer_u8(out, LABEL_RELATED_ACTIVITY_ID | LABEL_LAST);
		buffer_put(out, row->related_activity_id, GUID_SIZE);
	}
	cached->list = list;
	cached->id = number_item(writer, &writer->label_lists, out->size - start);
	return cached->id;
}

struct row_header {
	uint8_t *end;
	uint8_t flags;
};

static inline void put_if_changed(struct row_header *header, enum row_flag flag, uint32_t *previous, uint32_t value)
{
	if (value == *previous)
		return;
	*previous = value;
	header->flags |= flag;
	header->end = varint_put(header->end, value);
}

void nettrace_writer_add_row(struct nettrace_writer *writer, const struct nettrace_row *row)
{
	// The label list comes first, because defining one may flush the current block.
	uint64_t late_ns = writer->time_ns - MIN(writer->time_ns, row->time_ns);
	bool has_labels = row->activity_id || row->related_activity_id || late_ns;
	uint32_t label_list_id = has_labels ? label_list_for(writer, row, late_ns) : 0;
	// Readers count the sequence numbers that are skipped as lost events.
	uint32_t skipped = MIN(writer->lost, MAX_SEQUENCE_GAP);
	writer->lost -= skipped;
	writer->sequence += skipped + 1;
	uint32_t sequence = writer->sequence;
	writer->time_ns = MAX(writer->time_ns, row->time_ns);
	if (!writer->rows.size)
		writer->first_row_ns = writer->time_ns;

	struct previous_row *previous = &writer->previous;
	uint8_t *start = buffer_reserve(&writer->rows, MAX_ROW_HEADER_SIZE + row->payload_size);
	struct row_header header = { .end = start + 1, .flags = ROW_SORTED };
	put_if_changed(&header, ROW_METADATA_ID, &previous->metadata_id, row->metadata_id);
	if (sequence != previous->sequence + 1 || row->cpu != previous->cpu) {
		header.flags |= ROW_SEQUENCE;
		header.end = varint_put(header.end, sequence - previous->sequence - 1);
		header.end = varint_put(header.end, CAPTURE_THREAD);
		header.end = varint_put(header.end, row->cpu);
		previous->cpu = row->cpu;
	}
	previous->sequence = sequence;
	put_if_changed(&header, ROW_THREAD, &previous->thread_id, row->thread_id);
	put_if_changed(&header, ROW_STACK_ID, &previous->stack_id, row->stack_id);
	header.end = varint_put(header.end, writer->time_ns - previous->time_ns);
	previous->time_ns = writer->time_ns;
	put_if_changed(&header, ROW_LABEL_LIST, &previous->label_list_id, label_list_id);
	put_if_changed(&header, ROW_PAYLOAD_SIZE, &previous->payload_size, row->payload_size);
	*start = header.flags;

	if (row->payload_size)
		memcpy(header.end, row->payload, row->payload_size);
	writer->rows.size += header.end - start + row->payload_size;
	flush_if_large(writer, &writer->rows);
}

void nettrace_writer_add_lost(struct nettrace_writer *writer, uint64_t count)
{
	writer->lost += count;
}

bool nettrace_writer_epoch_is_full(const struct nettrace_writer *writer)
{
	return writer->epoch_size >= EPOCH_DEFINITION_SIZE || writer->stacks.last_id >= EPOCH_STACKS ||
	       writer->sequence >= EPOCH_SEQUENCE;
}

void nettrace_writer_begin_epoch(struct nettrace_writer *writer)
{
	struct buffer *out = &writer->blocks;
	flush(writer, out);
	size_t opened_at = open_block(out);
	buffer_u64(out, writer->time_ns);
	buffer_u32(out, SEQUENCE_POINT_FORGET_THREADS);
	buffer_u32(out, 1);
	buffer_varint(out, CAPTURE_THREAD);
	buffer_varint(out, writer->sequence);
	close_block(out, opened_at, BLOCK_SEQUENCE_POINT);

	// Readers forget the capture thread too. If its count went on, they would take all earlier rows as lost.
	writer->sequence = 0;
	writer->last_thread_id = 0;
	writer->stacks.last_id = 0;
	writer->label_lists.last_id = 0;
	writer->epoch_size = 0;
	map_free(&writer->stack_ids);
	memset(writer->label_cache, 0, sizeof(writer->label_cache));
	define_thread(writer, CAPTURE_THREAD, 0, 0, NULL);
}

size_t nettrace_writer_pending_size(const struct nettrace_writer *writer)
{
	return writer->blocks.size + writer->metadata.size + writer->threads.size + writer->stacks.bytes.size +
	       writer->label_lists.bytes.size + writer->rows.size;
}

void nettrace_writer_take(struct nettrace_writer *writer, struct buffer *out)
{
	move_bytes(out, &writer->blocks);
	flush(writer, out);
}
