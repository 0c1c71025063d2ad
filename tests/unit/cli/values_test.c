#include "tests/unit/unit.h"

#include <string.h>

#include "cli/values.h"

#define SECOND UINT64_C(1000000000)

static void durations_are_taken_as_people_write_them(void **state)
{
	const struct {
		const char *text;
		uint64_t ns;
	} cases[] = { { "30", 30 * SECOND },
		      { " 30 s\r", 30 * SECOND },
		      { "500ms", SECOND / 2 },
		      { "100µs", 100000 },
		      { "1.5H", 5400 * SECOND },
		      { "1m30s", 90 * SECOND },
		      { "5 min", 300 * SECOND },
		      { "00:00:01.5", 3 * SECOND / 2 },
		      { "00:00:00:30", 30 * SECOND },
		      { "1.02:03:04", 93784 * SECOND },
		      { "0", 0 } };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t ns = 1;
		struct error err;
		assert_int_equal(parse_duration("--duration", cases[i].text, &ns, &err), 0);
		assert_int_equal(ns, cases[i].ns);
	}
}

static void doubtful_durations_are_refused(void **state)
{
	const char *texts[] = {
		"", "-5", "1,5s", "1e3", "inf", "5x", "1m30", "s", "1:2:3:4:5", "99999999999d", "00:30"
	};
	uint64_t ns;
	struct error err;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(parse_duration("--duration", texts[i], &ns, &err), -EINVAL);
	assert_non_null(strstr(err.cause, "ambiguous"));
}

static void sizes_need_their_unit(void **state)
{
	uint64_t size;
	struct error err;
	assert_int_equal(parse_size("--ring", "1.5 GiB", &size, &err), 0);
	assert_int_equal(size, 3 << 29);
	assert_int_equal(parse_size("--ring", "64mb", &size, &err), 0);
	assert_int_equal(size, 64 << 20);
	assert_int_equal(parse_size("--ring", "1000000", &size, &err), -EINVAL);
	assert_int_equal(parse_size("--ring", "64MBs", &size, &err), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_taken_as_people_write_them),
		cmocka_unit_test(doubtful_durations_are_refused),
		cmocka_unit_test(sizes_need_their_unit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
