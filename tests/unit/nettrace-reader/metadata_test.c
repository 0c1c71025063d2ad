#include "nettrace-reader/metadata.h"

#include "base/text.h"
#include "tests/unit/unit.h"

#define CURSOR(text) cursor_over(text, sizeof(text) - 1)

static struct buffer begin_blob(uint32_t field_count)
{
	struct buffer blob = { 0 };
	text_to_utf16z(&blob, "Démo");
	buffer_u32(&blob, 1);
	text_to_utf16z(&blob, "Tick");
	buffer_u64(&blob, 2);
	buffer_u32(&blob, 3);
	buffer_u32(&blob, 4);
	buffer_u32(&blob, field_count);
	return blob;
}

static void tags_give_the_opcode_and_arrays(void **state)
{
	CLEANUP(buffer_free) struct buffer blob = begin_blob(0);
	const char tags[] = "\1\0\0\0\1\11"
			    "\26\0\0\0\2\1\0\0\0\22\0\0\0a\0\0\0\23\0\0\0\11\0\0\0\0\0";
	buffer_put(&blob, tags, sizeof(tags) - 1);
	const struct field fields[] = { { "a", FIELD_ARRAY, 0 }, { "", FIELD_I32, 0 } };
	const struct event_schema expected = { "Démo",		 "Tick",	  .id = 1,     .keywords = 2,
					       .version = 3,	 .level = 4,	  .opcode = 9, .has_opcode = true,
					       .fields = fields, .field_count = 2 };
	CLEANUP(freep) struct event_schema *schema = metadata_parse_blob(cursor_over(blob.data, blob.size));
	assert_true(schema_equal(schema, &expected));
	assert_null(metadata_parse_blob(cursor_over(blob.data, blob.size - 1)));
}

static void endless_nesting_gives_no_fields(void **state)
{
	CLEANUP(buffer_free) struct buffer blob = begin_blob(1);
	for (int i = 0; i < 1000000; i++)
		buffer_u32(&blob, FIELD_STRUCT);
	CLEANUP(freep) struct event_schema *schema = metadata_parse_blob(cursor_over(blob.data, blob.size));
	assert_string_equal(schema->name, "Tick");
	assert_int_equal(schema->field_count, 0);
}

static void an_unknown_type_keeps_earlier_fields_and_the_options(void **state)
{
	CLEANUP(freep)
	struct event_schema *schema =
		metadata_parse_row(CURSOR("\1P\5\1E\2\0"
					  "\15\0\1s\1\1\0\6\0\1t\26\27\20\0" // struct s { char t[16]; }
					  "\3\0\1u\143"
					  "\7\0\4\1m\10\4\11\2"));
	const struct field fields[] = { { "s", FIELD_STRUCT, 1 },
					{ "t", FIELD_FIXED_ARRAY, 16 },
					{ "", FIELD_UTF8_UNIT, 0 } };
	const struct event_schema expected = {
		"P", "E", .id = 5, .version = 2, .level = 4, .fields = fields, .field_count = 3
	};
	assert_true(schema_equal(schema, &expected));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tags_give_the_opcode_and_arrays),
		cmocka_unit_test(endless_nesting_gives_no_fields),
		cmocka_unit_test(an_unknown_type_keeps_earlier_fields_and_the_options),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
