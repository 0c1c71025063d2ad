#include "record/waits/cut_schedule.h"

#include "base/time_units.h"
#include "tests/unit/unit.h"

#define START_NS (100 * NS_PER_S)

struct cut_result {
	uint64_t part_count; // Of each thread.
	uint64_t first_ns, unwritten_ns;
};

// That many threads are blocked throughout a recording to a file.
static struct cut_result stay_blocked(size_t thread_count, uint64_t duration_ns)
{
	struct cut_schedule schedule = { .settings = &(struct record_settings){ 0 } };
	struct cut_result result = { 0 };
	uint64_t written_ns = 0;
	for (uint64_t now_ns = START_NS; now_ns <= START_NS + duration_ns; now_ns += 100 * NS_PER_MS) {
		if (!cut_schedule_begin(&schedule, now_ns))
			continue;
		bool is_long = false;
		for (size_t i = 0; i < thread_count; i++)
			is_long = cut_schedule_admit(&schedule, START_NS);
		if (!is_long || !cut_schedule_part_end(&schedule, START_NS, written_ns, true))
			continue;
		written_ns = now_ns;
		if (!result.part_count++)
			result.first_ns = now_ns - START_NS;
	}
	result.unwritten_ns = START_NS + duration_ns - written_ns;
	return result;
}

static void a_wait_of_less_than_a_second_stays_in_one_piece(void **state)
{
	assert_int_equal(stay_blocked(1, 900 * NS_PER_MS).part_count, 0);
}

static void a_few_blocked_threads_are_written_every_second(void **state)
{
	struct cut_result result = stay_blocked(30, 60700 * NS_PER_MS);
	assert_int_equal(result.part_count, 60);
	assert_in_range(result.unwritten_ns, 0, NS_PER_S);
}

static void thousands_of_idle_threads_are_written_soon_and_then_seldom(void **state)
{
	struct cut_result result = stay_blocked(5000, 3600 * NS_PER_S);
	assert_in_range(result.first_ns, NS_PER_S, 2 * NS_PER_S);
	assert_in_range(result.part_count, 30, 40);
}

static void one_of_thousands_is_written_every_second(void **state)
{
	struct cut_schedule schedule = { .settings = &(struct record_settings){ 0 }, .wait_count = 5000 };
	uint64_t written_ns = START_NS + 60 * NS_PER_S;
	assert_true(cut_schedule_begin(&schedule, written_ns + NS_PER_S));
	assert_true(cut_schedule_admit(&schedule, START_NS) &&
		    cut_schedule_part_end(&schedule, START_NS, written_ns, true));
	assert_true(cut_schedule_admit(&schedule, START_NS) &&
		    !cut_schedule_part_end(&schedule, START_NS, written_ns, true));
}

static void a_wait_that_spans_files_gets_a_part_up_to_the_boundary(void **state)
{
	const uint64_t start_ns = START_NS, boundary_ns = START_NS + 60 * NS_PER_S, wait_ns = boundary_ns - NS_PER_MS;
	struct cut_schedule schedule = { &(struct record_settings){ .continuous.rotate_ns = 60 * NS_PER_S },
					 .start_ns = &start_ns };
	assert_true(cut_schedule_begin(&schedule, boundary_ns));
	assert_false(cut_schedule_admit(&schedule, wait_ns));

	assert_true(cut_schedule_begin(&schedule, boundary_ns + 20 * NS_PER_MS));
	assert_false(cut_schedule_admit(&schedule, boundary_ns + 1));
	assert_true(cut_schedule_admit(&schedule, wait_ns));
	assert_int_equal(cut_schedule_part_end(&schedule, wait_ns, 0, false), 0);

	assert_true(cut_schedule_begin(&schedule, boundary_ns + 40 * NS_PER_MS));
	assert_true(cut_schedule_admit(&schedule, wait_ns));
	assert_int_equal(cut_schedule_part_end(&schedule, wait_ns, 0, true), boundary_ns);
	assert_false(cut_schedule_begin(&schedule, boundary_ns + 60 * NS_PER_MS));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_that_spans_files_gets_a_part_up_to_the_boundary),
		cmocka_unit_test(a_wait_of_less_than_a_second_stays_in_one_piece),
		cmocka_unit_test(a_few_blocked_threads_are_written_every_second),
		cmocka_unit_test(thousands_of_idle_threads_are_written_soon_and_then_seldom),
		cmocka_unit_test(one_of_thousands_is_written_every_second),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
