#include "tests/unit/unit.h"

#include "base/text.h"

static void utf16_round_trips_and_replaces_what_is_invalid(void **state)
{
	CLEANUP(buffer_free) struct buffer wide = { 0 }, narrow = { 0 };
	text_to_utf16z(&wide, "aé€😀\xff\xed\xa0\x80z");
	struct cursor c = cursor_over(wide.data, wide.size);
	text_from_utf16(&narrow, cursor_utf16z(&c));
	assert_string_equal(buffer_string(&narrow), "aé€😀\uFFFD\uFFFDz");
}

static void printable_text_cannot_steer_a_terminal(void **state)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	text_put_printable(&out, "é\033[2J\n\xc2\x9b");
	assert_string_equal(buffer_string(&out), "é\\x1b[2J\\x0a\\x9b");
}

static void valid_text_is_cut_between_characters(void **state)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	text_put_valid(&out, "a€€", 6);
	assert_string_equal(buffer_string(&out), "a€");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(utf16_round_trips_and_replaces_what_is_invalid),
		cmocka_unit_test(printable_text_cannot_steer_a_terminal),
		cmocka_unit_test(valid_text_is_cut_between_characters),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
