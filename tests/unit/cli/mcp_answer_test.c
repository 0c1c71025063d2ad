#include "cli/mcp_answer.h"

#include <jansson.h>

#include "tests/unit/unit.h"

static json_t *fit(struct buffer *document, const char *path, size_t offset)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct error err;
	struct mcp_answer_part part = { (char *)path, offset, MCP_MIN_ANSWER_SIZE };
	assert_int_equal(mcp_answer_fit(buffer_string(document), &part, &out, &err), 0);
	assert_in_range(out.size, 2, MCP_MIN_ANSWER_SIZE);
	json_t *answer = json_loads(buffer_string(&out), 0, NULL);
	assert_non_null(answer);
	return answer;
}

// 0 if nothing was cut.
static size_t next_offset(json_t *answer, const char *path)
{
	json_t *part = json_array_get(json_object_get(json_object_get(answer, "cut"), "parts"), 0);
	if (part)
		assert_string_equal(json_string_value(json_object_get(part, "resultPath")), path);
	return json_integer_value(json_object_get(part, "resultOffset"));
}

static void an_answer_that_fits_keeps_every_digit(void **state)
{
	const char *document = "{\"id\":18446744073709551615,\"ms\":1.000001,\"a\":[[],{},\"]\\\"\\\\\"]}";
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct error err;
	assert_int_equal(mcp_answer_fit(document, &(struct mcp_answer_part){ .max_size = 4096 }, &out, &err), 0);
	assert_string_equal(buffer_string(&out), document);
}

static void following_the_cuts_gives_each_row_once_and_whole(void **state)
{
	CLEANUP(buffer_free) struct buffer document = { 0 };
	buffer_text(&document, "{\"a/b\":[");
	for (int i = 0; i < 1000; i++)
		buffer_printf(&document, "%s[%d,\"two\",\"three\"]", i ? "," : "", i);
	buffer_text(&document, "],\"warnings\":[\"thin\",\"lost\"]}");
	size_t seen = 0, offset = 0;
	do {
		json_auto_t *answer = fit(&document, offset ? "/a~1b" : NULL, offset);
		json_t *rows = json_object_get(answer, offset ? "value" : "a/b");
		assert_int_equal(json_array_size(json_object_get(answer, "warnings")), offset ? 0 : 2);
		for (size_t i = 0; i < json_array_size(rows); i++) {
			assert_int_equal(json_array_size(json_array_get(rows, i)), 3);
			assert_int_equal(json_integer_value(json_array_get(json_array_get(rows, i), 0)), seen++);
		}
		offset = next_offset(answer, "/a~1b");
	} while (offset);
	assert_int_equal(seen, 1000);
}

static void a_row_that_is_too_large_is_cut_within(void **state)
{
	CLEANUP(buffer_free) struct buffer document = { 0 };
	buffer_text(&document, "{\"events\":[{\"stack\":[0");
	for (int i = 1; i < 5000; i++)
		buffer_printf(&document, ",%d", i);
	buffer_text(&document, "]}]}");
	json_auto_t *answer = fit(&document, NULL, 0);
	json_t *stack = json_object_get(json_array_get(json_object_get(answer, "events"), 0), "stack");
	assert_in_range(json_array_size(stack), 500, 1000);
	assert_int_equal(next_offset(answer, "/events/0/stack"), json_array_size(stack));
}

static void a_long_text_is_cut_between_characters(void **state)
{
	CLEANUP(buffer_free) struct buffer document = { 0 }, expected = { 0 }, joined = { 0 };
	buffer_text(&document, "{\"text\":\"");
	for (int i = 0; i < 2000; i++) {
		buffer_text(&document, "é\\u003c\\n");
		buffer_text(&expected, "é<\n");
	}
	buffer_text(&document, "\"}");
	size_t offset = 0;
	do {
		json_auto_t *answer = fit(&document, "/text", offset);
		buffer_text(&joined, json_string_value(json_object_get(answer, "value")));
		offset = next_offset(answer, "/text");
	} while (offset);
	assert_string_equal(buffer_string(&joined), buffer_string(&expected));
}

static void a_path_to_nothing_is_refused(void **state)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct error err;
	struct mcp_answer_part part = { "/rows/2", 0, MCP_MIN_ANSWER_SIZE };
	assert_int_equal(mcp_answer_fit("{\"rows\":[1,2]}", &part, &out, &err), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_that_fits_keeps_every_digit),
		cmocka_unit_test(following_the_cuts_gives_each_row_once_and_whole),
		cmocka_unit_test(a_row_that_is_too_large_is_cut_within),
		cmocka_unit_test(a_long_text_is_cut_between_characters),
		cmocka_unit_test(a_path_to_nothing_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
