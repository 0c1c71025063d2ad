#include "tests/unit/unit.h"

#include <string.h>

#include "cli/flight_options.h"
#include "cli/values.h"

#define SECOND UINT64_C(1000000000)

static void durations_are_taken_as_people_write_them(void **state)
{
	const struct {
		const char *text;
		uint64_t ns;
	} cases[] = { { "30", 30 * SECOND },	      { " 30 s\r", 30 * SECOND },
		      { "500ms", SECOND / 2 },	      { "100µs", 100000 },
		      { "1.5H", 5400 * SECOND },      { "1m30s", 90 * SECOND },
		      { "5 min", 300 * SECOND },      { "00:00:01.5", 3 * SECOND / 2 },
		      { "00:00:00:30", 30 * SECOND }, { "1.02:03:04", 93784 * SECOND },
		      { "1.02:03", 93780 * SECOND },  { "0", 0 } };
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

static void every_size_option_takes_the_same_spellings(void **state)
{
	const char *texts[] = { "64M",	  "64mb",   "64MB",	"64MiB",     "64Mi",	    "64 MB",
				" 64M\r", "65536k", "0.0625GB", "67108864B", "64 megabytes" };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		uint64_t size = 0;
		unsigned megabytes = 0;
		struct flight_settings flight;
		struct error err;
		assert_int_equal(parse_size("--max-size", texts[i], &size, &err), 0);
		assert_int_equal(parse_megabytes("--buffersize", texts[i], 16384, &megabytes, &err), 0);
		assert_int_equal(parse_ring(texts[i], &flight, &err), 0);
		assert_int_equal(size, 64 << 20);
		assert_int_equal(megabytes, 64);
		assert_int_equal(flight.ring_bytes, 64 << 20);
	}
}

static void bare_numbers_and_minutes_keep_their_meaning(void **state)
{
	unsigned megabytes;
	struct error err;
	assert_int_equal(parse_megabytes("--buffersize", "256", 16384, &megabytes, &err), 0);
	assert_int_equal(megabytes, 256);
	const char *refused[] = { "", "0", "512KB", "17GB", "-1", "64 M B", "64s" };
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(parse_megabytes("--buffersize", refused[i], 16384, &megabytes, &err), -EINVAL);
	const char *times[] = { "300", "5m", "5min", "5 Minutes", "4M60S" };
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		struct flight_settings flight;
		assert_int_equal(parse_ring(times[i], &flight, &err), 0);
		assert_int_equal(flight.ring_ns, 300 * SECOND);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_taken_as_people_write_them),
		cmocka_unit_test(doubtful_durations_are_refused),
		cmocka_unit_test(sizes_need_their_unit),
		cmocka_unit_test(every_size_option_takes_the_same_spellings),
		cmocka_unit_test(bare_numbers_and_minutes_keep_their_meaning),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
