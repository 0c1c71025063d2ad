// Whatever the damage, the events that are read are the first ones of the original, and a failure tells of the rest.
#include <xxhash.h>

#include "base/cursor.h"
#include "nettrace-format/format.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/reader.h"
#include "nettrace-writer/writer.h"
#include "tests/unit/nettrace-reader/shapes.h"
#include "tests/unit/random.h"

#define ROUNDS 150
#define FIRST_BLOCK_AT 20

enum damage {
	DAMAGE_CUT,
	DAMAGE_ZEROED_END,
	DAMAGE_ZEROED_LAST_BYTES,
	DAMAGE_ZEROED_FROM_BLOCK,
	DAMAGE_HOLE,
	DAMAGE_FLIPPED_BIT, // Only a checksum finds this one.
};

struct original {
	struct buffer hashes;
	size_t sector_size;
	size_t header_end;
};

// Appends a hash of all that the event says.
static void on_event(void *hashes, const struct nettrace_event *event)
{
	const uint64_t numbers[] = { schema_hash(event->metadata->schema), event->ticks, event->pid, event->tid,
				     event->cpu };
	uint64_t hash = XXH3_64bits(numbers, sizeof(numbers));
	hash = XXH3_64bits_withSeed(event->payload, event->payload_size, hash);
	hash = XXH3_64bits_withSeed(event->frames, event->frame_count * sizeof(*event->frames), hash);
	hash = XXH3_64bits_withSeed(event->activity_id, event->activity_id ? GUID_SIZE : 0, hash);
	hash = XXH3_64bits_withSeed(event->thread_name, event->thread_name ? strlen(event->thread_name) : 0, hash);
	buffer_u64(hashes, hash);
}

// Feeds the file in two pieces.
static int read_hashes(const struct buffer *file, size_t split, struct buffer *hashes)
{
	struct error err;
	struct nettrace_reader *reader =
		nettrace_reader_create(&(struct nettrace_handlers){ .event = on_event }, hashes);
	if (nettrace_reader_feed(reader, file->data, split, &err) == 0)
		(void)!nettrace_reader_feed(reader, file->data + split, file->size - split, &err);
	int rc = nettrace_reader_finish(reader, &err);
	nettrace_reader_destroy(reader);
	return rc;
}

// The start of the first version 6 block at or after `offset`, or of the end marker.
static size_t block_from(const struct buffer *file, size_t offset)
{
	struct cursor c = cursor_at(cursor_over(file->data, file->size), FIRST_BLOCK_AT);
	while (c.pos < file->data + offset && c.left > NETTRACE_END_SIZE)
		cursor_skip(&c, cursor_u32(&c) & BLOCK_MAX_SIZE);
	return c.pos - file->data;
}

static bool is_version_6(const struct buffer *file)
{
	return !file->data[NETTRACE_MAGIC_SIZE];
}

// Returns where the damage begins.
static size_t damage_file(struct buffer *file, const struct original *original, enum damage damage,
			  struct random *random)
{
	size_t at = original->header_end + random_below(random, file->size - original->header_end);
	size_t size = SIZE_MAX;
	switch (damage) {
	case DAMAGE_CUT:
		return file->size = at;
	case DAMAGE_FLIPPED_BIT:
		file->data[at] ^= 1 << random_below(random, 8);
		return at;
	case DAMAGE_ZEROED_LAST_BYTES:
		at = file->size - 1 - random_below(random, 200);
		break;
	case DAMAGE_ZEROED_FROM_BLOCK:
		at = is_version_6(file) ? block_from(file, at) : at;
		break;
	case DAMAGE_HOLE:
		size = original->sector_size * (1 + random_below(random, 8));
		break;
	case DAMAGE_ZEROED_END:
		break;
	}
	memset(file->data + at, 0, MIN(size, file->size - at));
	return at;
}

// Takes the file.
static void assert_damage_is_noticed(struct buffer file, size_t sector_size, enum damage last_damage)
{
	struct original original = { .sector_size = sector_size };
	original.header_end = is_version_6(&file) ? block_from(&file, FIRST_BLOCK_AT + 1) : 0;
	assert_int_equal(read_hashes(&file, 0, &original.hashes), 0);
	assert_true(original.hashes.size > 0);
	struct random random = random_from_seed();
	size_t partial_reads = 0;
	for (size_t round = 0; round < ROUNDS * (last_damage + 1); round++) {
		CLEANUP(buffer_free) struct buffer damaged = { xmemdup(file.data, file.size), file.size, file.size };
		CLEANUP(buffer_free) struct buffer hashes = { 0 };
		enum damage damage = round % (last_damage + 1);
		size_t at = damage_file(&damaged, &original, damage, &random);
		// The first piece often ends just behind what looks like an end marker.
		size_t split = (is_version_6(&file) ? block_from(&file, at) : at) + random_below(&random, 6);
		int rc = read_hashes(&damaged, MIN(split, damaged.size), &hashes);
		if (hashes.size > original.hashes.size ||
		    memcmp(buffer_string(&hashes), original.hashes.data, hashes.size) != 0)
			fail_msg("damage %d at byte %zu of %zu invents an event", damage, at, file.size);
		if (rc == 0 && hashes.size < original.hashes.size)
			fail_msg("damage %d at byte %zu of %zu goes unnoticed", damage, at, file.size);
		partial_reads += hashes.size && rc < 0;
	}
	assert_true(partial_reads > 0);
	buffer_free(&file);
	buffer_free(&original.hashes);
}

static struct buffer read_fixture(const char *name)
{
	struct buffer file = { 0 };
	CLEANUP(freep) char *path = xasprintf("tests/fixtures/%s.nettrace", name);
	assert_int_equal(file_read_all(AT_FDCWD, path, 1 << 20, &file), 0);
	return file;
}

// Its payloads are mostly zeros, and some are larger than a page.
static struct buffer write_trace(size_t max_payload_size)
{
	static uint8_t payload[9000];
	struct buffer file = { 0 };
	struct random random = random_from_seed();
	struct nettrace_writer *writer = nettrace_writer_create(&(struct nettrace_header){ 0 });
	struct nettrace_row row = { .payload = payload };
	row.metadata_id = nettrace_writer_add_metadata(writer, &(struct event_schema){ .provider = "P", .name = "E" });
	for (uint64_t i = 1; i <= 1000; i++) {
		row.time_ns += random_below(&random, 1000);
		row.thread_id = nettrace_writer_add_thread(writer, 1, i, "worker");
		row.stack_id = nettrace_writer_add_stack(writer, &i, 1);
		row.payload_size = random_below(&random, i % 100 ? 20 : max_payload_size);
		payload[random_below(&random, row.payload_size + 1)] = i;
		nettrace_writer_add_row(writer, &row);
		if (i % 250 == 0)
			nettrace_writer_begin_epoch(writer);
	}
	nettrace_writer_take(writer, &file);
	nettrace_writer_destroy(writer);
	buffer_u32(&file, 0);
	return file;
}

// Takes the trace.
static struct buffer remove_checksums(struct buffer checked)
{
	struct buffer file = { 0 };
	buffer_put(&file, checked.data, FIRST_BLOCK_AT);
	for (struct cursor c = cursor_at(cursor_over(checked.data, checked.size), FIRST_BLOCK_AT); c.left;) {
		const uint8_t *start = c.pos;
		uint32_t word = cursor_u32(&c);
		cursor_skip(&c, word & BLOCK_MAX_SIZE);
		if (word >> BLOCK_KIND_SHIFT != BLOCK_CHECKSUM)
			buffer_put(&file, start, c.pos - start);
	}
	buffer_free(&checked);
	return file;
}

static void checksums_find_any_damage(void **state)
{
	assert_damage_is_noticed(write_trace(9000), 1, DAMAGE_FLIPPED_BIT);
}

// Without checksums, a hole must be larger than any event.
static void zeros_are_found_in_version_6_of_other_recorders(void **state)
{
	assert_damage_is_noticed(remove_checksums(write_trace(4000)), 4096, DAMAGE_HOLE);
}

static void zeros_are_found_in_traces_of_the_first_release(void **state)
{
	static const char *const names[] = { "dotnet", "kernel", "loss", "ring", "samples", "version-6", "waits" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_damage_is_noticed(read_fixture(names[i]), 1024, DAMAGE_HOLE);
}

static void zeros_are_found_in_the_runtimes_own_traces(void **state)
{
	assert_damage_is_noticed(read_shapes(), 512, DAMAGE_HOLE);
}

// Reads a trace without checksums that has two events, each with a text of zeros.
static int read_texts_of_zeros(const char *provider, struct buffer *hashes)
{
	static const struct field fields[] = { { "Message", FIELD_UTF16Z, 0 } };
	static const uint8_t payload[9000] = { 'a' };
	const struct nettrace_key_value recorder = { "Recorder", "rec-trace 0.1.0" };
	const struct nettrace_header header = { .keys = &recorder, .key_count = 1 };
	const struct event_schema schema = { provider, "E", RUNTIME_EXCEPTION_START, .fields = fields,
					     .field_count = 1 };
	struct nettrace_writer *writer = nettrace_writer_create(&header);
	struct nettrace_row row = { .payload = payload, .payload_size = sizeof(payload) };
	row.metadata_id = nettrace_writer_add_metadata(writer, &schema);
	nettrace_writer_add_row(writer, &row);
	nettrace_writer_add_row(writer, &row);
	struct buffer checked = { 0 };
	nettrace_writer_take(writer, &checked);
	nettrace_writer_destroy(writer);
	buffer_u32(&checked, BLOCK_END);

	CLEANUP(buffer_free) struct buffer file = remove_checksums(checked);
	return read_hashes(&file, 0, hashes);
}

static void only_an_event_sources_text_may_be_full_of_zeros(void **state)
{
	CLEANUP(buffer_free) struct buffer hashes = { 0 };
	assert_int_equal(read_texts_of_zeros(PROVIDER_RUNTIME, &hashes), -EBADMSG);
	assert_int_equal(read_texts_of_zeros("P", &hashes), 0);
	assert_int_equal(hashes.size, 2 * sizeof(uint64_t));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(checksums_find_any_damage),
		cmocka_unit_test(zeros_are_found_in_version_6_of_other_recorders),
		cmocka_unit_test(zeros_are_found_in_traces_of_the_first_release),
		cmocka_unit_test(zeros_are_found_in_the_runtimes_own_traces),
		cmocka_unit_test(only_an_event_sources_text_may_be_full_of_zeros),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
