#include "tests/unit/unit.h"

#include "linux/clock.h"
#include "record/flight/hold_off.h"

#define START_NS (100 * NS_PER_S)
#define QUIET_NS (30 * NS_PER_S)

static unsigned count_dumps(unsigned every_s, unsigned for_s)
{
	struct hold_off hold_off = { 0 };
	unsigned count = 0;
	for (uint64_t s = 0; s < for_s; s += every_s)
		count += hold_off_admit(&hold_off, TRIGGER_EXCEPTION, START_NS + s * NS_PER_S, QUIET_NS, 0);
	return count;
}

static void an_incident_lasts_until_the_trigger_has_rested(void **state)
{
	assert_int_equal(count_dumps(29, 600), 1);
	assert_int_equal(count_dumps(30, 600), 20);
}

static void a_trigger_that_never_rests_gets_a_dump_an_hour(void **state)
{
	assert_int_equal(count_dumps(1, 8 * 3600), 8);
}

static bool is_admitted_after_dump(enum trigger_kind kind, uint64_t ms)
{
	return hold_off_admit(&(struct hold_off){ 0 }, kind, START_NS + ms * NS_PER_MS, QUIET_NS, START_NS);
}

static void only_a_death_gets_a_dump_right_after_another(void **state)
{
	assert_false(is_admitted_after_dump(TRIGGER_GC_PAUSE, 999));
	assert_true(is_admitted_after_dump(TRIGGER_GC_PAUSE, 1001));
	assert_true(is_admitted_after_dump(TRIGGER_EXIT, 1));
	assert_true(is_admitted_after_dump(TRIGGER_OOM, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_incident_lasts_until_the_trigger_has_rested),
		cmocka_unit_test(a_trigger_that_never_rests_gets_a_dump_an_hour),
		cmocka_unit_test(only_a_death_gets_a_dump_right_after_another),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
