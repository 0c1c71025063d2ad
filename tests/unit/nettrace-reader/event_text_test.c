#include "nettrace-reader/event_text.h"

#include "base/text.h"
#include "nettrace-format/runtime_events.h"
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
		    "ExceptionHRESULT=0x80131509 ExceptionFlags=0x0");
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
	buffer_u64(&payload, 0x80020000);
	buffer_u64(&payload, 5);
	buffer_u64(&payload, 116444736000000001);
	assert_line(&schema, payload.data, payload.size,
		    "Order/Start Points=[{X=1} {X=-1}] Price=-0.05 At=1970-01-01T00:00:00.0000001Z");
	assert_object(
		&schema, payload.data, payload.size,
		"{\"Points\":[{\"X\":1},{\"X\":-1}],\"Price\":\"-0.05\",\"At\":\"1970-01-01T00:00:00.0000001Z\"}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_version_of_a_runtime_event_has_its_own_fields),
		cmocka_unit_test(bytes_that_no_field_describes_are_shown),
		cmocka_unit_test(a_message_cannot_steer_the_terminal_or_leave_its_quotes),
		cmocka_unit_test(structs_and_arrays_nest),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
