#include "analysis/series.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/time_units.h"
#include "tests/unit/unit.h"

// The spike among levels of a second each, as "FIRST-END" or "none". A digit is so many tens; a space is no level.
static const char *spike_of(const char *digits)
{
	static char text[32];
	struct time_grid grid = time_grid_create(0, strlen(digits) * NS_PER_S, NS_PER_S);
	CLEANUP(series_free) struct series series = series_create(&grid, SERIES_LEVEL);
	for (size_t i = 0; digits[i]; i++)
		if (digits[i] != ' ')
			series_add_span(&series, i * NS_PER_S, (i + 1) * NS_PER_S, 10 * (digits[i] - '0'));
	struct series_spike spike;
	if (!series_find_spike(&series, 15, 0, &spike))
		return "none";
	snprintf(text, sizeof(text), "%zu-%zu", spike.first, spike.end);
	return text;
}

static void the_interval_is_round_and_the_last_takes_the_rest(void **state)
{
	struct time_grid grid = time_grid_create(0, 20100 * NS_PER_MS, 0);
	assert_int_equal(grid.interval_ns, 500 * NS_PER_MS);
	assert_int_equal(grid.count, 40);
	assert_int_equal(time_grid_index(&grid, 20099 * NS_PER_MS), 39);
	assert_int_equal(time_grid_start_ns(&grid, 40), 20100 * NS_PER_MS);
	assert_int_equal(time_grid_create(0, 20400 * NS_PER_MS, 0).count, 41);
	assert_int_equal(time_grid_create(7, 7, 0).count, 1);
	assert_in_range(time_grid_create(0, INT64_MAX, 0).count, 1, 60);
}

static void a_span_is_divided_among_its_intervals(void **state)
{
	struct time_grid grid = time_grid_create(NS_PER_S, 4 * NS_PER_S, NS_PER_S);
	CLEANUP(series_free) struct series rate = series_create(&grid, SERIES_RATE);
	CLEANUP(series_free) struct series level = series_create(&grid, SERIES_LEVEL);
	series_add_span(&rate, 0, 2250 * NS_PER_MS, 100);
	series_add_span(&level, 0, 2250 * NS_PER_MS, 100);
	assert_true(series_point(&rate, 0) == 100 && series_point(&rate, 1) == 25 && series_point(&rate, 2) == 0);
	assert_true(series_point(&level, 1) == 100 && isnan(series_point(&level, 2)) && series_mean(&level) == 100);
}

static void a_stretch_that_stands_out_is_the_spike(void **state)
{
	assert_string_equal(spike_of("2212229822122122"), "6-8");
	assert_string_equal(spike_of("0000000090000000"), "8-9");
	assert_string_equal(spike_of("9821222122122122"), "0-2");
	assert_string_equal(spike_of("2212221899899989"), "7-16");
	assert_string_equal(spike_of("2212228929822122"), "6-11");
	assert_string_equal(spike_of("22122298   92122"), "6-12");
	assert_string_equal(spike_of("2292221222182122"), "2-3");
}

static void flat_noisy_and_rhythmic_series_have_none(void **state)
{
	static const char *const flat[] = {
		"0000000000000000", "5555555555555555", "4564655465475645", "9000900090009000", "9090909090909090",
		"0099899989989000", "7777777797777777", "0000000100000000", "                ", "09",
		"9999999909999999",
	};
	for (size_t i = 0; i < ARRAY_SIZE(flat); i++)
		assert_string_equal(spike_of(flat[i]), "none");
}

// The seed is fixed, since chance does make a spike now and then.
static void events_that_come_by_chance_have_none(void **state)
{
	struct time_grid grid = time_grid_create(0, 20 * NS_PER_S, 0);
	unsigned short seed[3] = { 1, 2, 3 };
	unsigned spikes = 0;
	for (unsigned round = 0; round < 1000; round++) {
		CLEANUP(series_free) struct series series = series_create(&grid, SERIES_RATE);
		for (unsigned i = 0; i <= round; i++)
			series_add(&series, (uint64_t)(erand48(seed) * (double)grid.to_ns), 1);
		struct series_spike spike;
		spikes += series_find_spike(&series, 0, 0, &spike);
	}
	assert_in_range(spikes, 0, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_interval_is_round_and_the_last_takes_the_rest),
		cmocka_unit_test(a_span_is_divided_among_its_intervals),
		cmocka_unit_test(a_stretch_that_stands_out_is_the_spike),
		cmocka_unit_test(flat_noisy_and_rhythmic_series_have_none),
		cmocka_unit_test(events_that_come_by_chance_have_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
