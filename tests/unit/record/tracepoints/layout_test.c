#include "record/tracepoints/layout.h"

#include "base/json.h"
#include "nettrace-reader/event_text.h"
#include "tests/unit/unit.h"

#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define FORMAT(fields)                                                             \
	"name: sample\nID: 7\nformat:\n" FIELD("unsigned short common_type", 0, 2, \
					       0) "\n" fields "\nprint fmt: \"%d\", __odd(REC->\n"

static void assert_decodes(const char *format, const void *record, size_t size, const char *expected)
{
	CLEANUP(layout_destroyp) struct tracepoint_layout *layout = NULL;
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct error err;
	assert_int_equal(layout_create("test:sample", format, &layout, &err), 0);
	layout_convert(layout, cursor_over(record, size), &payload);
	event_text_json(&(struct json){ .out = &text }, NULL, layout_schema(layout),
			cursor_over(payload.data, payload.size));
	assert_string_equal(buffer_string(&text), expected);
}

static void padding_is_left_out_and_signs_are_kept(void **state)
{
	const uint8_t record[] = { 7, 0, 0xff, 0xaa, 0xfe, 0xff, 0xff, 0xff };
	assert_decodes(FORMAT(FIELD("u8 small", 2, 1, 0) FIELD("int wide", 4, 4, 1)), record, sizeof(record),
		       "{\"small\":255,\"wide\":-2}");
}

static void an_int_argument_of_a_system_call_is_an_int(void **state)
{
	const uint32_t record[] = { 7, 0, -100, 0 };
	assert_decodes(FORMAT(FIELD("int dfd", 8, 8, 0)), record, sizeof(record), "{\"dfd\":-100}");
}

static void text_is_found_wherever_it_is_stored(void **state)
{
	const char record[] = "\7\0ab"
			      "\14\0\3\0"
			      "\3\0\2\0"
			      "\xc3\xa9\0"
			      "r\0"
			      "end";
	assert_decodes(FORMAT(FIELD("char full[2]", 2, 2, 0) FIELD("__data_loc char[] data", 4, 4, 0)
				      FIELD("__rel_loc char[] relative", 8, 4, 0) FIELD("char rest[]", 17, 0, 0)),
		       record, sizeof(record) - 1,
		       "{\"full\":\"ab\",\"data\":\"\xc3\xa9\",\"relative\":\"r\",\"rest\":\"end\"}");
}

static void arrays_keep_their_elements(void **state)
{
	const uint32_t record[] = { 7, 2 << 16 | 1, 8 << 16 | 12, 70000, 5 };
	assert_decodes(FORMAT(FIELD("u16 fixed[2]", 4, 4, 0) FIELD("__data_loc unsigned int[] dynamic", 8, 4, 0)),
		       record, sizeof(record), "{\"fixed\":[1,2],\"dynamic\":[70000,5]}");
}

static void what_lies_outside_the_record_is_empty(void **state)
{
	const uint32_t record[] = { 7, 100 << 16 | 4 };
	assert_decodes(FORMAT(FIELD("__data_loc char[] text", 4, 4, 0) FIELD("u64 beyond", 8, 8, 0)), record,
		       sizeof(record), "{\"text\":\"\",\"beyond\":0}");
}

static void a_field_larger_than_any_record_is_refused(void **state)
{
	struct tracepoint_layout *layout = NULL;
	struct error err;
	assert_int_equal(layout_create("test:sample", FORMAT(FIELD("struct big value", 8, 100000, 0)), &layout, &err),
			 -EBADMSG);
}

static void a_system_is_not_taken_for_an_event_source(void **state)
{
	struct event_schema sched = kernel_event_schema("sched", "a", 1), block = kernel_event_schema("block", "a", 1);
	assert_true(sched.has_guid);
	assert_int_not_equal(sched.guid[7] >> 4, 5);
	assert_memory_not_equal(sched.guid, block.guid, GUID_SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(padding_is_left_out_and_signs_are_kept),
		cmocka_unit_test(an_int_argument_of_a_system_call_is_an_int),
		cmocka_unit_test(text_is_found_wherever_it_is_stored),
		cmocka_unit_test(arrays_keep_their_elements),
		cmocka_unit_test(what_lies_outside_the_record_is_empty),
		cmocka_unit_test(a_field_larger_than_any_record_is_refused),
		cmocka_unit_test(a_system_is_not_taken_for_an_event_source),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
