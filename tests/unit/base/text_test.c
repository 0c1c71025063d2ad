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

static void utf16_ends_at_its_first_zero_unit(void **state)
{
	static const uint16_t others[] = { 0x0100, 0x0001, 0x8000, 0xffff, 0x0041 };
	for (size_t size = 0; size <= 26; size++) {
		for (size_t length = 0; length < 13; length++) {
			uint16_t units[13];
			for (size_t i = 0; i < ARRAY_SIZE(units); i++)
				units[i] = i == length || i == length + 2 ? 0 : others[(i + size) % ARRAY_SIZE(others)];
			struct cursor c = cursor_over(units, size);
			size_t text_size = cursor_utf16z(&c).left;
			assert_int_equal(c.overrun, 2 * length + 2 > size);
			assert_int_equal(text_size, 2 * MIN(length, size / 2));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(utf16_round_trips_and_replaces_what_is_invalid),
		cmocka_unit_test(utf16_ends_at_its_first_zero_unit),
		cmocka_unit_test(printable_text_cannot_steer_a_terminal),
		cmocka_unit_test(valid_text_is_cut_between_characters),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
