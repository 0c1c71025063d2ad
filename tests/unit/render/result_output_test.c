#include "render/result_output.h"
#include "tests/unit/unit.h"

static struct result example(void)
{
	static const struct result_column columns[] = {
		{ "share", NULL, 8 }, { "pauseMs", "Time in pauses", 10 }, { "name", "Name", 0 }, { 0 }
	};
	struct result result = RESULT_EMPTY;
	struct result_value *size = result_put(&result.root, "size", VALUE_BYTES(2048));
	result_show_fact(&result, "Size", SENTENCE("{} in {}", *size, VALUE_TEXT("{} \x1b")));
	struct result_value *table = result_put(&result.root, "rows", VALUE_LIST);
	for (int i = 1; i <= 2; i++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "name", VALUE_TEXT(i == 1 ? "a\nb" : NULL));
		result_put(row, "pauseMs", VALUE_TIME(1500000));
		result_put_text_only(row, "share", VALUE_SHARE(1, 2));
	}
	result_show_table(&result, table, columns, 1);
	result_warn(&result, SENTENCE("{} are missing.", VALUE_COUNT(1234)));
	return result;
}

static void text_has_units_warnings_and_no_control_characters(void **state)
{
	CLEANUP(result_free) struct result result = example();
	CLEANUP(buffer_free) struct buffer out = { 0 };
	result_write_text(&result, &out);
	assert_string_equal(buffer_string(&out), "Size                     2.0 KB in {} \\x1b\n"
						 "1,234 are missing.\n"
						 "\n"
						 "     Time in pauses  Name\n"
						 "  50.0 %     1.5 ms  a\\x0ab\n"
						 "  ... and 1 more\n");
}

static void json_has_every_row_and_nothing_that_is_only_for_text(void **state)
{
	CLEANUP(result_free) struct result result = example();
	CLEANUP(buffer_free) struct buffer out = { 0 };
	result_write_json(&result, &out);
	assert_string_equal(buffer_string(&out), "{\"schemaVersion\":1,\"size\":2048,"
						 "\"rows\":[{\"name\":\"a\\nb\",\"pauseMs\":1.500000},"
						 "{\"name\":null,\"pauseMs\":1.500000}],"
						 "\"warnings\":[\"1,234 are missing.\"]}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_has_units_warnings_and_no_control_characters),
		cmocka_unit_test(json_has_every_row_and_nothing_that_is_only_for_text),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
