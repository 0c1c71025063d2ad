#include "nettrace-reader/payload_repair.h"

#include "nettrace-reader/event_text.h"
#include "tests/unit/unit.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)

static void assert_repaired(struct payload_repair *repair, const struct event_schema *schema, struct cursor payload,
			    const char *expected)
{
	CLEANUP(buffer_free) struct buffer space = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	event_text_fields(&text, schema, payload_repair(repair, payload, &space));
	assert_string_equal(buffer_string(&text), expected);
}

static void assert_first_repaired(const struct field *fields, size_t count, struct cursor payload, const char *expected)
{
	const struct event_schema schema = { "P", "E", .fields = fields, .field_count = count };
	struct payload_repair *repair = payload_repair_create(&schema);
	assert_repaired(repair, &schema, payload, expected);
	payload_repair_destroy(repair);
}

// Read as declared, each of these also fits exactly: its text takes up the difference.
static void numbers_are_not_taken_for_the_start_of_a_text(void **state)
{
	const struct field negative[] = { { "e", FIELD_I16, 0 }, { "s", FIELD_UTF16Z, 0 } };
	assert_first_repaired(negative, 2, BYTES("\xfe\xff\xff\xffh\0\0\0"), " e=-2 s=\"h\"");
	const struct field two[] = {
		{ "a", FIELD_U8, 0 }, { "b", FIELD_U8, 0 }, { "t", FIELD_U64, 0 }, { "s", FIELD_UTF16Z, 0 }
	};
	assert_first_repaired(two, 4, BYTES("\1\0\0\0\2\0\0\0\1\1\1\1\1\1\1\1h\0\0\0"),
			      " a=1 b=2 t=72340172838076673 s=\"h\"");
}

static void a_text_is_not_taken_for_the_end_of_a_number(void **state)
{
	const struct field money[] = { { "d", FIELD_DECIMAL, 0 }, { "s", FIELD_UTF16Z, 0 } };
	assert_first_repaired(money, 2, BYTES("\0\0\0\0\0\0\xf8\x3fh\0e\0l\0l\0o\0\0\0"), " d=1.5 s=\"hello\"");
	assert_first_repaired(money, 2, BYTES("\0\0\2\x80\0\0\0\0\5\0\0\0\0\0\0\0h\0\0\0"), " d=-0.05 s=\"h\"");
}

static void an_unambiguous_event_settles_the_ambiguous_ones(void **state)
{
	const struct field mixed[] = {
		{ "a", FIELD_U8, 0 }, { "x", FIELD_I32, 0 }, { "b", FIELD_U8, 0 }, { "n", FIELD_I64, 0 }
	};
	const struct event_schema schema = { "P", "E", .fields = mixed, .field_count = ARRAY_SIZE(mixed) };
	struct payload_repair *repair = payload_repair_create(&schema);
	assert_repaired(repair, &schema, BYTES("\1\5\0\0\0\2\0\0\0\0\0\0\0\0\0\0\0"), " a=1 x=5 b=2 n=0");
	assert_repaired(repair, &schema, BYTES("\1\0\0\0\0\2\0\0\0\0\0\0\0\0\0\0\0"), " a=1 x=0 b=2 n=0");
	// Another process declares the same fields, and writes them in another way.
	assert_repaired(repair, &schema, BYTES("\3\4\0\0\0\5\0\0\0\0\0\0\0\0"), " a=3 x=4 b=5 n=0");
	payload_repair_destroy(repair);
}

static void what_no_encoding_explains_stays_as_it_is(void **state)
{
	const struct field small[] = { { "a", FIELD_U8, 0 } };
	assert_first_repaired(small, 1, BYTES("\1\2\0\0"), " a=1 Undecoded=020000");
	const struct field tracepoint[] = { { "common_type", FIELD_U16, 0 } };
	assert_first_repaired(tracepoint, 1, BYTES("\1\0\0\0"), " common_type=1 Undecoded=0000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_not_taken_for_the_start_of_a_text),
		cmocka_unit_test(a_text_is_not_taken_for_the_end_of_a_number),
		cmocka_unit_test(an_unambiguous_event_settles_the_ambiguous_ones),
		cmocka_unit_test(what_no_encoding_explains_stays_as_it_is),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
