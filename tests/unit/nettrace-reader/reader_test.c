#include "nettrace-reader/reader.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "nettrace-format/format.h"
#include "nettrace-writer/writer.h"
#include "tests/unit/nettrace-reader/shapes.h"
#include "tests/unit/random.h"

// What a reader saw, with a line of text for each event.
struct seen {
	struct buffer text;
	struct nettrace_file_header header;
	uint64_t events;
	uint64_t lost;
	int live_metadata;
	int rc;
	struct error err;
};

static void seen_free(struct seen *seen)
{
	buffer_free(&seen->text);
}

static void put_hex(struct buffer *out, const char *label, const void *bytes, size_t size)
{
	if (bytes && size)
		buffer_printf(out, " %s=", label);
	for (size_t i = 0; bytes && i < size; i++)
		buffer_printf(out, "%02x", ((const uint8_t *)bytes)[i]);
}

static void describe(struct buffer *out, const struct nettrace_event *event)
{
	const struct event_schema *schema = event->metadata->schema;
	buffer_printf(out, "%s/%s v%u", schema->provider, schema->name, event->version);
	put_hex(out, "payload", event->payload, event->payload_size);
	buffer_printf(out, " at=%" PRIu64 " thread=%u/%" PRIu64 "/%s cpu=%d", event->ticks, event->pid, event->tid,
		      event->thread_name ? event->thread_name : "", (int)event->cpu);
	put_hex(out, "stack", event->frames, event->frame_count * sizeof(uint64_t));
	put_hex(out, "activity", event->activity_id, GUID_SIZE);
	put_hex(out, "related", event->related_activity_id, GUID_SIZE);
	buffer_text(out, event->sorted ? " sorted\n" : "\n");
}

static void on_header(void *seen, const struct nettrace_file_header *header)
{
	((struct seen *)seen)->header = *header;
}

static void on_metadata(void *seen, struct nettrace_metadata *metadata)
{
	metadata->user = seen;
	((struct seen *)seen)->live_metadata++;
}

static void on_forget(void *seen, struct nettrace_metadata *metadata)
{
	((struct seen *)metadata->user)->live_metadata--;
}

static void on_event(void *context, const struct nettrace_event *event)
{
	struct seen *seen = event->metadata->user;
	seen->events++;
	describe(&seen->text, event);
}

static void on_lost(void *seen, uint64_t ticks, uint64_t count)
{
	((struct seen *)seen)->lost += count;
}

static struct seen read_trace(const void *bytes, size_t size, size_t piece_size)
{
	static const struct nettrace_handlers handlers = {
		.header = on_header, .metadata = on_metadata, .forget = on_forget, .event = on_event, .lost = on_lost
	};
	struct seen seen = { 0 };
	struct nettrace_reader *reader = nettrace_reader_create(&handlers, &seen);
	nettrace_reader_limit_memory(reader, 1 << 20);
	for (struct cursor c = cursor_over(bytes, size); c.left && seen.rc == 0;) {
		struct cursor piece = cursor_split(&c, MIN(c.left, piece_size));
		seen.rc = nettrace_reader_feed(reader, piece.pos, piece.left, &seen.err);
	}
	seen.rc = nettrace_reader_finish(reader, &seen.err);
	nettrace_reader_destroy(reader);
	assert_int_equal(seen.live_metadata, 0);
	return seen;
}

static void assert_refused(const void *bytes, size_t size, int code, const char *words)
{
	CLEANUP(seen_free) struct seen seen = read_trace(bytes, size, SIZE_MAX);
	assert_int_equal(seen.rc, code);
	assert_int_equal(seen.err.kind, ERROR_INPUT);
	assert_non_null(strstr(seen.err.cause, words));
	assert_string_not_equal(seen.err.remedy, "");
}

#define BYTES(text) text, sizeof(text) - 1

static void put_block(struct buffer *out, unsigned kind, const void *body, size_t size)
{
	buffer_u32(out, kind << BLOCK_KIND_SHIFT | size);
	buffer_put(out, body, size);
}

// A version 6 trace so far: metadata 1 is P/E, and thread 1 is 7/8.
static struct buffer begin_v6(void)
{
	struct buffer out = { 0 };
	buffer_put(&out, BYTES("Nettrace\0\0\0\0\6\0\0\0\0\0\0\0"));
	put_block(&out, BLOCK_TRACE,
		  BYTES("\xe4\7\1\0\4\0\2\0\3\0\4\0\5\0\6\0" // 2020-01-02 03:04:05.006
			"\0\0\0\0\0\0\0\0\xe8\3\0\0\0\0\0\0\4\0\0\0\1\0\0\0\11ProcessId\0017"));
	put_block(&out, BLOCK_METADATA, BYTES("\0\0\12\0\1\1P\5\1E\0\0\0\0"));
	put_block(&out, BLOCK_THREAD, BYTES("\3\0\1\3\10"));
	return out;
}

#define COMPRESSED "\24\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define UNCOMPRESSED "\24\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"

static void reads_the_real_runtimes_trace_in_pieces_of_any_size(void **state)
{
	CLEANUP(buffer_free) struct buffer file = read_shapes();
	CLEANUP(seen_free) struct seen whole = read_trace(file.data, file.size, SIZE_MAX);
	assert_int_equal(whole.rc, 0);
	assert_int_equal(whole.lost, 0);
	assert_int_equal(whole.header.version, 4);
	assert_int_equal(whole.header.ticks_per_second, 1000000000);
	const char *tick = strstr(buffer_string(&whole.text), "Shapes/Tick v0 payload=00000000680069000000 ");
	assert_non_null(tick);
	CLEANUP(freep) char *main_thread = xasprintf("thread=%u/%u/ cpu=-1 stack=", whole.header.pid, whole.header.pid);
	assert_true(strstr(tick, main_thread) && strstr(tick, main_thread) < strchr(tick, '\n'));
	for (size_t piece_size = 1; piece_size < 100; piece_size += 7) {
		CLEANUP(seen_free) struct seen pieces = read_trace(file.data, file.size, piece_size);
		assert_int_equal(pieces.rc, 0);
		assert_string_equal(buffer_string(&pieces.text), buffer_string(&whole.text));
	}
}

static void a_cut_anywhere_is_reported_and_keeps_whole_blocks(void **state)
{
	CLEANUP(buffer_free) struct buffer file = read_shapes();
	CLEANUP(seen_free) struct seen whole = read_trace(file.data, file.size, SIZE_MAX);
	for (size_t size = 0; size < file.size; size++) {
		CLEANUP(seen_free) struct seen cut = read_trace(file.data, size, SIZE_MAX);
		assert_int_equal(cut.rc, -ENODATA);
		assert_memory_equal(buffer_string(&cut.text), whole.text.data, cut.text.size);
		if (size == file.size - 1)
			assert_int_equal(cut.events, whole.events);
	}
}

static void names_other_files_and_versions(void **state)
{
	assert_refused(BYTES(""), -ENODATA, "empty");
	assert_refused(BYTES("hi\n"), -ENOEXEC, "not a .nettrace");
	assert_refused(BYTES("PERFILE2\x68\0\0\0"), -ENOEXEC, "perf.data");
	assert_refused(BYTES("\x1f\x8b\10\0\0\0\0\0"), -ENOEXEC, "gzip");
	assert_refused(BYTES("Nettrace\0\0\0\0\7\0\0\0\0\0\0\0"), -EPROTONOSUPPORT, "version 7");
	assert_refused(BYTES("Nettrace\24\0\0\0!FastSerialization.1\5\5\1\3\0\0\0\0\0\0\0\5\0\0\0Trace\6"),
		       -EPROTONOSUPPORT, "version 3");
}

static void refuses_a_block_that_claims_gigabytes(void **state)
{
	CLEANUP(buffer_free) struct buffer file = read_shapes();
	uint8_t *name = memmem(file.data, file.size, BYTES("EventBlock\6"));
	memset(name + strlen("EventBlock\6"), 0xff, sizeof(uint32_t));
	assert_refused(file.data, file.size, -EBADMSG, "larger than 16 MB");
}

static void refuses_references_to_what_is_not_defined(void **state)
{
	static const struct {
		const char *rows;
		size_t size;
		const char *words;
	} cases[] = {
		{ BYTES(COMPRESSED "\5\2\1\0"), "metadata" },
		{ BYTES(COMPRESSED "\5\1\2\0"), "thread" },
		{ BYTES(COMPRESSED "\25\1\1\0\1"), "labels" },
		{ BYTES(COMPRESSED "\205\1\1\0\11"), "past the end" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(buffer_free) struct buffer file = begin_v6();
		put_block(&file, BLOCK_EVENT, cases[i].rows, cases[i].size);
		put_block(&file, BLOCK_END, BYTES(""));
		assert_refused(file.data, file.size, -EBADMSG, cases[i].words);
	}
}

static void stops_at_the_memory_ceiling(void **state)
{
	CLEANUP(buffer_free) struct buffer file = begin_v6();
	static uint32_t stacks[2 + 2 * 50000] = { 1, 50000 };
	for (size_t i = 2; i < ARRAY_SIZE(stacks); i++)
		stacks[i] = sizeof(uint32_t); // A stack's size, and its one address.
	put_block(&file, BLOCK_STACK, stacks, sizeof(stacks));
	assert_refused(file.data, file.size, -E2BIG, "too large");
}

static void reads_what_other_version_6_writers_may_use(void **state)
{
	CLEANUP(buffer_free) struct buffer file = begin_v6();
	put_block(&file, 99, BYTES("private"));
	put_block(&file, BLOCK_STACK, BYTES("\1\0\0\0\1\0\0\0\4\0\0\0\x78\x56\x34\x12"));
	put_block(&file, BLOCK_LABEL_LIST, BYTES("\1\0\0\0\1\0\0\0\5\1k\1v\6\1n\2\212\11"));
	put_block(&file, BLOCK_EVENT,
		  BYTES(UNCOMPRESSED "\61\0\0\0\1\0\0\x80\1\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0"
				     "\3\0\0\0\1\0\0\0\52\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\xab"));
	put_block(&file, BLOCK_END, BYTES(""));
	CLEANUP(seen_free) struct seen seen = read_trace(file.data, file.size, SIZE_MAX);
	assert_int_equal(seen.rc, 0);
	assert_int_equal(seen.header.start_unix_ns, 1577934245006000000);
	assert_int_equal(nettrace_ticks_to_ns(&seen.header, 42), 42000000);
	assert_string_equal(buffer_string(&seen.text),
			    "P/E v9 payload=ab at=42 thread=7/8/ cpu=3 stack=7856341200000000\n");
}

static void counts_each_lost_event_once(void **state)
{
	CLEANUP(buffer_free) struct buffer file = begin_v6();
	put_block(&file, BLOCK_EVENT, BYTES(COMPRESSED "\7\1\2\1\0\1\0")); // Number 3: two are lost.
	put_block(&file, BLOCK_SEQUENCE_POINT, BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\1\15")); // Up to 13.
	put_block(&file, BLOCK_SEQUENCE_POINT, BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\1\5"));	// A lower bound.
	put_block(&file, BLOCK_EVENT, BYTES(COMPRESSED "\7\1\15\1\0\1\0"));			// Number 14.
	put_block(&file, BLOCK_REMOVE_THREAD, BYTES("\1\162"));					// Up to 114.
	CLEANUP(seen_free) struct seen seen = read_trace(file.data, file.size, SIZE_MAX);
	assert_int_equal(seen.events, 2);
	assert_int_equal(seen.lost, 2 + 10 + 100);
}

static void write_random_event(struct nettrace_writer *writer, struct nettrace_event *event, uint32_t metadata_id,
			       struct random *random, struct buffer *expected)
{
	uint64_t noise[16];
	for (size_t i = 0; i < ARRAY_SIZE(noise); i++)
		noise[i] = random_below(random, UINT64_MAX) << 2 | 1;
	event->ticks += random_below(random, 3) ? random_below(random, INT32_MAX) : 0;
	event->pid = random_below(random, 3);
	event->tid = random_below(random, INT32_MAX);
	event->thread_name = random_below(random, 2) ? "wörker" : NULL;
	event->cpu = random_below(random, 2);
	event->frames = noise;
	event->frame_count = random_below(random, ARRAY_SIZE(noise));
	event->payload = (const uint8_t *)noise;
	event->payload_size = random_below(random, sizeof(noise));
	event->activity_id = random_below(random, 2) ? (const uint8_t *)&noise[2] : NULL;
	event->related_activity_id = random_below(random, 2) ? (const uint8_t *)&noise[4] : NULL;
	describe(expected, event);
	struct nettrace_row row = {
		.time_ns = event->ticks,
		.metadata_id = metadata_id,
		.thread_id = nettrace_writer_add_thread(writer, event->pid, event->tid, event->thread_name),
		.stack_id = event->frame_count ? nettrace_writer_add_stack(writer, noise, event->frame_count) : 0,
		.cpu = event->cpu,
		.activity_id = event->activity_id,
		.related_activity_id = event->related_activity_id,
		.payload = noise,
		.payload_size = event->payload_size,
	};
	nettrace_writer_add_row(writer, &row);
}

static void reads_back_what_the_writer_wrote(void **state)
{
	const struct event_schema schema = { .provider = "P", .name = "E", .id = 1, .version = 3 };
	struct nettrace_metadata metadata = { .schema = &schema };
	struct nettrace_event event = { .metadata = &metadata, .ticks = 1000, .version = 3, .sorted = true };
	struct nettrace_writer *writer = nettrace_writer_create(&(struct nettrace_header){ .start_ns = event.ticks });
	uint32_t metadata_id = nettrace_writer_add_metadata(writer, &schema);
	CLEANUP(buffer_free) struct buffer file = { 0 }, expected = { 0 };
	uint64_t lost = 0;
	struct random random = random_from_seed();
	for (int i = 1; i <= 5000; i++) {
		if (random_below(&random, 50) == 0) {
			nettrace_writer_add_lost(writer, i);
			lost += i;
		}
		if (random_below(&random, 200) == 0)
			nettrace_writer_begin_epoch(writer);
		write_random_event(writer, &event, metadata_id, &random, &expected);
		if (random_below(&random, 100) == 0)
			nettrace_writer_take(writer, &file);
	}
	nettrace_writer_take(writer, &file);
	nettrace_writer_destroy(writer);
	buffer_u32(&file, 0);

	CLEANUP(seen_free) struct seen seen = read_trace(file.data, file.size, 4093);
	assert_int_equal(seen.rc, 0);
	assert_int_equal(seen.lost, lost);
	assert_true(strcmp(buffer_string(&seen.text), buffer_string(&expected)) == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_the_real_runtimes_trace_in_pieces_of_any_size),
		cmocka_unit_test(a_cut_anywhere_is_reported_and_keeps_whole_blocks),
		cmocka_unit_test(names_other_files_and_versions),
		cmocka_unit_test(refuses_a_block_that_claims_gigabytes),
		cmocka_unit_test(refuses_references_to_what_is_not_defined),
		cmocka_unit_test(stops_at_the_memory_ceiling),
		cmocka_unit_test(reads_what_other_version_6_writers_may_use),
		cmocka_unit_test(counts_each_lost_event_once),
		cmocka_unit_test(reads_back_what_the_writer_wrote),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
