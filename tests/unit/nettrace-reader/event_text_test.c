#include "nettrace-reader/event_text.h"

#include "base/text.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/payload.h"
#include "tests/unit/unit.h"

static struct event_schema runtime_schema(uint32_t id, uint8_t version)
{
	return runtime_event_describe(
		&(struct event_schema){ .provider = PROVIDER_RUNTIME, .name = "", .id = id, .version = version });
}

static void assert_line(const struct event_schema *schema, const void *payload, size_t size, const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	event_text_name(&out, schema);
	event_text_fields(&out, schema, cursor_over(payload, size));
	assert_string_equal(buffer_string(&out), expected);
}

static void assert_object(const struct event_schema *schema, const void *payload, size_t size, const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	event_text_json(&(struct json){ .out = &out }, NULL, schema, cursor_over(payload, size));
	assert_string_equal(buffer_string(&out), expected);
}

static void each_version_of_a_runtime_event_has_its_own_fields(void **state)
{
	const uint8_t payload[26] = { 7, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 9 };
	struct event_schema older = runtime_schema(RUNTIME_GC_START, 1), newer = runtime_schema(RUNTIME_GC_START, 9);
	assert_line(&older, payload, 18, "GC/Start Count=7 Depth=2 Reason=Induced Type=BackgroundGC");
	assert_line(&newer, payload, 26,
		    "GC/Start Count=7 Depth=2 Reason=Induced Type=BackgroundGC ClientSequenceNumber=9");
	assert_ptr_equal(runtime_schema(RUNTIME_GC_START, 0).fields, newer.fields); // As collect-linux states it.
	assert_int_equal(event_field_number(&newer, cursor_over(payload, 26), "Depth", 99), 2);
	assert_int_equal(event_field_number(&older, cursor_over(payload, 26), "ClientSequenceNumber", 99), 99);
}

static void bytes_that_no_field_describes_are_shown(void **state)
{
	const uint8_t payload[] = { 7, 0, 0, 0, 0xab };
	struct event_schema unknown = runtime_schema(9999, 0), cut = runtime_schema(RUNTIME_GC_START, 2);
	assert_line(&unknown, payload, sizeof(payload), "EventID(9999) Undecoded=07000000ab");
	assert_object(&cut, payload, sizeof(payload), "{\"Count\":7,\"Undecoded\":\"07000000ab\"}");
}

static void a_message_cannot_steer_the_terminal_or_leave_its_quotes(void **state)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	text_to_utf16z(&payload, "E");
	text_to_utf16z(&payload, "say \"hi\"\x1b");
	buffer_u64(&payload, 0x10);
	buffer_u64(&payload, 0x80131509);
	struct event_schema schema = runtime_schema(RUNTIME_EXCEPTION_START, 1);
	assert_line(&schema, payload.data, payload.size,
		    "Exception/Start ExceptionType=\"E\" ExceptionMessage=\"say \\\"hi\\\"\\x1b\" ExceptionEIP=0x10 "
		    "ExceptionHRESULT=0x80131509 ExceptionFlags=None");
}

static void structs_and_arrays_nest(void **state)
{
	static const struct field fields[] = {
		{ "", FIELD_STRUCT, 3 }, { "Points", FIELD_ARRAY, 0 },	{ "", FIELD_STRUCT, 1 },
		{ "X", FIELD_I8, 0 },	 { "Price", FIELD_DECIMAL, 0 }, { "At", FIELD_FILETIME, 0 },
	};
	const struct event_schema schema = { "P", "OrderStart", .fields = fields, .field_count = ARRAY_SIZE(fields) };
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	buffer_put(&payload, "\2\0\1\xff", 4);
	buffer_put(&payload, &(double){ -0.05 }, sizeof(double));
	buffer_u64(&payload, 116444736000000001);
	assert_line(&schema, payload.data, payload.size,
		    "Order/Start Points=[{X=1} {X=-1}] Price=-0.05 At=1970-01-01T00:00:00.0000001Z");
	assert_object(&schema, payload.data, payload.size,
		      "{\"Points\":[{\"X\":1},{\"X\":-1}],\"Price\":-0.05,\"At\":\"1970-01-01T00:00:00.0000001Z\"}");
}

static void flags_and_enumerations_print_as_names(void **state)
{
	const uint8_t history[38] = { [8] = 1, [20] = 17, [24] = 0x86, [30] = 1 };
	struct event_schema schema = runtime_schema(205, 2);
	assert_line(&schema, history, sizeof(history),
		    "GC/GlobalHeapHistory FinalYoungestDesired=0 NumHeaps=1 CondemnedGeneration=0 Gen0ReductionCount=0 "
		    "Reason=InducedAggressive GlobalMechanisms=Compaction|Promotion|0x80 PauseMode=Interactive "
		    "MemoryPressure=0");
	const uint8_t method[38] = { [32] = 0x08, 0x02 };
	schema = runtime_schema(RUNTIME_METHOD_LOAD_TERSE, 1);
	assert_line(&schema, method, sizeof(method),
		    "Method/Load MethodID=0x0 ModuleID=0x0 MethodStartAddress=0x0 MethodSize=0 MethodToken=0x0 "
		    "MethodFlags=Jitted|OptimizedTier1");
	const uint8_t attempt[16] = { [8] = 2 };
	schema = runtime_schema(292, 0);
	assert_line(&schema, attempt, sizeof(attempt),
		    "AssemblyLoader/ResolutionAttempted AssemblyName=\"\" Stage=FindInLoadContext "
		    "AssemblyLoadContext=\"\" Result=IncompatibleVersion ResultAssemblyName=\"\" "
		    "ResultAssemblyPath=\"\" ErrorMessage=\"\"");
	const uint8_t unnamed_reason[6] = { 99 };
	schema = runtime_schema(35, 0);
	assert_object(&schema, unnamed_reason, sizeof(unnamed_reason), "{\"Reason\":99,\"ClrInstanceID\":0}");
}

static void the_payload_chooses_the_layout_of_version_0(void **state)
{
	const uint8_t payload[18] = { 7, 0, 0, 0, 1 };
	struct event_schema schema = runtime_schema(RUNTIME_GC_START, 0);
	assert_line(&schema, payload, 8, "GC/Start Count=7 Reason=Induced");
	assert_line(&schema, payload, 18, "GC/Start Count=7 Depth=1 Reason=AllocSmall Type=NonConcurrentGC");
}

static void a_length_cannot_reach_past_the_payload(void **state)
{
	const uint8_t payload[22] = { [4] = 0xff, 0xff, 0xff, 0xff, [10] = 1, [18] = 2 };
	struct event_schema schema = runtime_schema(19, 0);
	assert_line(&schema, payload, sizeof(payload),
		    "GC/BulkEdge Index=0 Count=4294967295 Values=[{Value=0x1 ReferencingFieldID=0x2} {}] "
		    "Undecoded=00000000ffffffff0000010000000000000002000000");
}

// A tree that is not complete would make its walk leave the table.
static void every_built_in_layout_is_a_whole_tree(void **state)
{
	static const char *const providers[] = { PROVIDER_RUNTIME, PROVIDER_RUNDOWN, PROVIDER_RUNTIME_PRIVATE,
						 PROVIDER_RUNTIME_STRESS };
	static const uint8_t zeros[256];
	size_t count = 0;
	for (size_t p = 0; p < ARRAY_SIZE(providers); p++) {
		for (uint32_t id = 0; id < 1000; id++) {
			struct event_schema declared = { providers[p], "", .id = id }, layout;
			for (size_t i = 0; runtime_event_version(&declared, i, &layout); i++, count++)
				assert_true(payload_walk(&layout, zeros, sizeof(zeros), NULL, NULL) >= 0);
		}
	}
	assert_int_equal(count, 450); // The events that .NET 10 registers with these providers, in all their versions.
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_version_of_a_runtime_event_has_its_own_fields),
		cmocka_unit_test(bytes_that_no_field_describes_are_shown),
		cmocka_unit_test(a_message_cannot_steer_the_terminal_or_leave_its_quotes),
		cmocka_unit_test(structs_and_arrays_nest),
		cmocka_unit_test(flags_and_enumerations_print_as_names),
		cmocka_unit_test(the_payload_chooses_the_layout_of_version_0),
		cmocka_unit_test(a_length_cannot_reach_past_the_payload),
		cmocka_unit_test(every_built_in_layout_is_a_whole_tree),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
