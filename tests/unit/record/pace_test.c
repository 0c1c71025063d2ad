#include "record/pace.h"

#include "base/time_units.h"
#include "tests/unit/unit.h"

#define START_NS (100 * NS_PER_S)

static int interval_at(struct round_pace *pace, uint64_t ms, uint64_t job_count, bool has_process_changed)
{
	return pace_interval_ms(pace, START_NS + ms * NS_PER_MS, job_count, has_process_changed);
}

static void rounds_slow_down_step_by_step_after_a_process_starts(void **state)
{
	struct round_pace pace = { .period_ns = NS_PER_MS };
	assert_int_equal(interval_at(&pace, 0, 0, false), PACE_FAST_MS);
	assert_int_equal(interval_at(&pace, 5000, 3, false), 200);
	assert_int_equal(interval_at(&pace, 5100, 3, true), PACE_FAST_MS);
	assert_int_equal(interval_at(&pace, 5140, 3, false), PACE_FAST_MS);
	assert_int_equal(interval_at(&pace, 5300, 3, false), 100);
}

static void much_new_code_makes_them_fast(void **state)
{
	struct round_pace pace = { .period_ns = NS_PER_MS };
	interval_at(&pace, 0, 0, false);
	assert_int_equal(interval_at(&pace, 5000, 0, false), 200);
	assert_int_equal(interval_at(&pace, 5200, 50, false), PACE_FAST_MS);
}

static void rare_samples_allow_half_a_second(void **state)
{
	struct round_pace pace = { .period_ns = NS_PER_S / 19 };
	interval_at(&pace, 0, 0, false);
	assert_int_equal(interval_at(&pace, 5000, 0, false), 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounds_slow_down_step_by_step_after_a_process_starts),
		cmocka_unit_test(much_new_code_makes_them_fast),
		cmocka_unit_test(rare_samples_allow_half_a_second),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
