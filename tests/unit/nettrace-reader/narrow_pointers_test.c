// The runtime's events in a trace of a 32-bit process.
#include "nettrace-format/format.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/event_text.h"
#include "nettrace-reader/reader.h"
#include "nettrace-writer/writer.h"
#include "tests/unit/unit.h"

// Behind the file's start, the block's first word, the date, and the clock's time and rate.
#define POINTER_SIZE_AT (20 + 4 + 16 + 8 + 8)

static void print_event(void *out, const struct nettrace_event *event)
{
	struct event_schema schema = runtime_event_describe(event->metadata->schema);
	event_text_name(out, &schema);
	event_text_fields(out, &schema, cursor_over(event->payload, event->payload_size));
}

static void assert_printed(uint32_t id, uint8_t version, const struct buffer *payload, const char *expected)
{
	CLEANUP(buffer_free) struct buffer file = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct nettrace_writer *writer = nettrace_writer_create(&(struct nettrace_header){ 0 });
	struct event_schema schema = { PROVIDER_RUNTIME, "", .id = id, .version = version };
	struct nettrace_row row = { .metadata_id = nettrace_writer_add_metadata(writer, &schema),
				    .payload = payload->data,
				    .payload_size = payload->size };
	nettrace_writer_add_row(writer, &row);
	nettrace_writer_take(writer, &file);
	nettrace_writer_destroy(writer);
	buffer_u32(&file, BLOCK_END);
	assert_int_equal(file.data[POINTER_SIZE_AT], sizeof(uint64_t));
	file.data[POINTER_SIZE_AT] = sizeof(uint32_t);

	struct error err;
	struct nettrace_reader *reader =
		nettrace_reader_create(&(struct nettrace_handlers){ .event = print_event }, &text);
	assert_int_equal(nettrace_reader_feed(reader, file.data, file.size, &err), 0);
	assert_int_equal(nettrace_reader_finish(reader, &err), 0);
	nettrace_reader_destroy(reader);
	assert_string_equal(buffer_string(&text), expected);
}

static void a_text_between_two_pointers(void **state)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	buffer_u32(&payload, 100);
	buffer_u32(&payload, 1);
	buffer_u16(&payload, 0);
	buffer_u64(&payload, 100);
	buffer_u32(&payload, 0xf0001000);
	buffer_put(&payload, u"Order", sizeof(u"Order"));
	buffer_u32(&payload, 2);
	buffer_u32(&payload, 0x2000);
	buffer_u64(&payload, 24);
	assert_printed(10, 4, &payload,
		       "GC/AllocationTick AllocationAmount=100 AllocationKind=Large AllocationAmount64=100 "
		       "TypeID=0xf0001000 TypeName=\"Order\" HeapIndex=2 Address=0x2000 ObjectSize=24");
}

static void sizes_in_an_array_of_structs(void **state)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	const uint32_t history[] = { 1, 2, 3, 4, 5, 6, 7, 0, 0, 0x80000002, 0, 8, 117816, 1 };
	const uint32_t generation[] = { 10, 11, 12, 13, 14, 15, 16, 17, 18, 19 };
	buffer_u16(&payload, 0);
	buffer_put(&payload, history, sizeof(history));
	buffer_put(&payload, generation, sizeof(generation));
	assert_printed(
		204, 3, &payload,
		"GC/PerHeapHistory FreeListAllocated=1 FreeListRejected=2 EndOfSegAllocated=3 CondemnedAllocated=4 "
		"PinnedAllocated=5 PinnedAllocatedAdvance=6 RunningFreeListEfficiency=7 CondemnReasons0=0x0 "
		"CondemnReasons1=0x0 CompactMechanisms=compact_high_frag ExpandMechanisms=None HeapIndex=8 "
		"ExtraGen0Commit=117816 Count=1 Values=[{SizeBefore=10 FreeListSpaceBefore=11 FreeObjSpaceBefore=12 "
		"SizeAfter=13 FreeListSpaceAfter=14 FreeObjSpaceAfter=15 In=16 PinnedSurv=17 NonePinnedSurv=18 "
		"NewAllocation=19}]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_text_between_two_pointers),
		cmocka_unit_test(sizes_in_an_array_of_structs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
