#include "base/clock_time.h"

#include <stdlib.h>

#include "base/time_units.h"
#include "tests/unit/unit.h"

#define NOON_NS (UINT64_C(1774699200) * NS_PER_S) // 2026-03-28T12:00:00Z, the day before summer time.
#define DAY_NS (86400 * NS_PER_S)

static struct clock_range range_of(const char *from, const char *to)
{
	struct clock_range range = { .is_one_unit = !to };
	if (*from)
		assert_true(clock_time_parse(from, NOON_NS, &range.from));
	if (to && *to)
		assert_true(clock_time_parse(to, NOON_NS, &range.to));
	return range;
}

// In a trace of the three days up to that noon, or for a date in any trace.
static void assert_span(const char *from, const char *to, const char *from_iso, const char *to_iso)
{
	struct clock_range range = range_of(from, to);
	struct clock_span span;
	assert_true(clock_range_has_date(&range) ? clock_range_meets(&range, 0, INT64_MAX, &span)
						 : clock_range_meets(&range, NOON_NS - 3 * DAY_NS, NOON_NS, &span));
	assert_string_equal(span.from_ns ? clock_text_iso(span.from_ns).text : "", from_iso);
	assert_string_equal(span.to_ns < UINT64_MAX ? clock_text_iso(span.to_ns).text : "", to_iso);
}

static void one_time_stands_for_its_last_unit(void **state)
{
	(void)state;
	assert_span("03:12", NULL, "2026-03-28T02:12:00Z", "2026-03-28T02:13:00Z");
	assert_span("3:12:05Z", NULL, "2026-03-28T03:12:05Z", "2026-03-28T03:12:06Z");
	assert_span("2026-07-01 03:12:05.25", NULL, "2026-07-01T01:12:05.25Z", "2026-07-01T01:12:05.26Z");
	assert_span("2026-07-01T03-05:30", NULL, "2026-07-01T08:30:00Z", "2026-07-01T09:30:00Z");
	assert_span("20261231T031200Z", NULL, "2026-12-31T03:12:00Z", "2026-12-31T03:12:01Z");
	assert_span("2026-03-29", NULL, "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z");
	assert_span("yesterday UTC", NULL, "2026-03-27T00:00:00Z", "2026-03-28T00:00:00Z");
	assert_span("today 03:12 +0200", NULL, "2026-03-28T01:12:00Z", "2026-03-28T01:13:00Z");
}

static void one_end_completes_the_other(void **state)
{
	(void)state;
	assert_span("03:12", "03:15Z", "2026-03-28T03:12:00Z", "2026-03-28T03:15:00Z");
	assert_span("2026-01-31T23:50Z", "00:10", "2026-01-31T23:50:00Z", "2026-02-01T00:10:00Z");
	assert_span("23:50", "2026-02-01T00:10Z", "2026-01-31T23:50:00Z", "2026-02-01T00:10:00Z");
	assert_span("11:00Z", "", "2026-03-28T11:00:00Z", "");
	assert_span("", "11:00Z", "", "2026-03-28T11:00:00Z");
}

static void a_time_without_a_date_is_the_last_that_the_trace_has(void **state)
{
	(void)state;
	assert_span("12:01Z", NULL, "2026-03-27T12:01:00Z", "2026-03-27T12:02:00Z");
	assert_span("23:50Z", "00:10", "2026-03-27T23:50:00Z", "2026-03-28T00:10:00Z");
	struct clock_range range = range_of("10:00Z", NULL);
	assert_false(clock_range_meets(&range, NOON_NS - 3600 * NS_PER_S, NOON_NS, &(struct clock_span){ 0 }));
}

static void other_texts_are_no_times(void **state)
{
	(void)state;
	const char *texts[] = { "",	      "3",	  "1.5",	 "20261231",   "25:00",
				"03:60",      "03:1",	  "03:12:",	 "2026-02-30", "2026-13-01",
				"9999-01-01", "03:12+25", "03:12 later", "todayx",     "1:02:03:04" };
	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		if (clock_time_parse(texts[i], NOON_NS, &(struct clock_time){ 0 }))
			fail_msg("'%s' was taken", texts[i]);
}

static void people_get_the_zone_that_they_wrote(void **state)
{
	(void)state;
	struct clock_range local = { 0 }, india = range_of("03:12+05:30", NULL), utc = range_of("03:12Z", NULL);
	assert_string_equal(clock_text_plain(NOON_NS + 1500999, &local).text, "2026-03-28 13:00:00.001 CET");
	assert_string_equal(clock_text_plain(NOON_NS, &india).text, "2026-03-28 17:30:00 +05:30");
	assert_string_equal(clock_text_plain(NOON_NS, &utc).text, "2026-03-28 12:00:00 UTC");
}

int main(void)
{
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_time_stands_for_its_last_unit),
		cmocka_unit_test(one_end_completes_the_other),
		cmocka_unit_test(a_time_without_a_date_is_the_last_that_the_trace_has),
		cmocka_unit_test(other_texts_are_no_times),
		cmocka_unit_test(people_get_the_zone_that_they_wrote),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
