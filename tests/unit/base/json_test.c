#include "base/json.h"

#include <math.h>

#include "tests/unit/unit.h"

static void nesting_puts_commas_only_between_values(void **state)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct json json = { .out = &out };
	json_begin_object(&json, NULL);
	json_begin_array(&json, "a");
	json_begin_object(&json, NULL);
	json_end_object(&json);
	json_bool(&json, NULL, true);
	json_string(&json, NULL, NULL);
	json_end_array(&json);
	json_string(&json, "", "");
	json_end_object(&json);
	assert_string_equal(buffer_string(&out), "{\"a\":[{},true,null],\"\":\"\"}");
}

static void any_bytes_stay_one_string(void **state)
{
	static const char text[] = "\"\\\n\0\x1b\x7f</script>\xc3\xa9\xff\xc2\x9b\xe2\x80\xa8\xe2\x82";
	CLEANUP(buffer_free) struct buffer out = { 0 };
	json_text(&(struct json){ .out = &out }, NULL, cursor_over(text, sizeof(text) - 1));
	assert_string_equal(buffer_string(&out), "\"\\\"\\\\\\n\\u0000\\u001b\\u007f\\u003c/script>"
						 "\xc3\xa9\xef\xbf\xbd\\u009b\\u2028\xef\xbf\xbd\"");
}

static void numbers_keep_every_digit(void **state)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct json json = { .out = &out };
	json_unsigned(&json, NULL, 0);
	json_unsigned(&json, NULL, UINT64_MAX);
	json_signed(&json, NULL, INT64_MIN);
	json_scaled(&json, NULL, 1500, 6);
	json_scaled(&json, NULL, UINT64_MAX, 19);
	json_real(&json, NULL, 0.1);
	json_real(&json, NULL, 0.1 + 0.2);
	json_real(&json, NULL, NAN);
	json_real(&json, NULL, -INFINITY);
	assert_string_equal(buffer_string(&out), "0,18446744073709551615,-9223372036854775808,0.001500,"
						 "1.8446744073709551615,0.1,0.30000000000000004,\"NaN\",\"-Infinity\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nesting_puts_commas_only_between_values),
		cmocka_unit_test(any_bytes_stay_one_string),
		cmocka_unit_test(numbers_keep_every_digit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
