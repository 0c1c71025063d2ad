#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "record/setup/memory_plan.h"

#define MB ((size_t)1 << 20)

static size_t budget_mb(size_t limit_mb, size_t others_mb)
{
	struct own_memory own = { .resident = 5 * MB, .kernel = 3 * MB, .files = 2 * MB };
	struct memory_group group = { .limit = limit_mb * MB,
				      .user_size = (others_mb + 7) * MB,
				      .kernel_size = 3 * MB };
	return memory_budget_in(&group, &own) / MB;
}

static void the_budget_leaves_room_for_the_others_to_grow(void **state)
{
	assert_int_equal(budget_mb(128, 0), 112);
	assert_int_equal(budget_mb(64, 0), 52);
	assert_int_equal(budget_mb(512, 100), 312);
	assert_int_equal(budget_mb(512, 300), 106);
	assert_int_equal(budget_mb(4096, 4056), MIN_MEMORY_BUDGET / MB);
	assert_true(budget_mb(4096, 4057) < MIN_MEMORY_BUDGET / MB);
	assert_int_equal(budget_mb(128, 200), 0);
}

static void the_ring_and_the_queues_give_way_to_tables(void **state)
{
	struct own_memory own = { .resident = 40 * MB, .ring = 30 * MB, .kernel = 12 * MB };
	struct memory_plan before = memory_plan_make(112 * MB, 0, &own);
	own.resident += 60 * MB;
	struct memory_plan after = memory_plan_make(112 * MB, 0, &own);
	assert_int_equal(before.ring, 44 * MB);
	assert_int_equal(after.steady, before.steady);
	assert_int_equal(after.queues, 60 * MB);
	assert_int_equal(after.ring, 15 * MB);
}

static void a_dump_on_a_tmpfs_has_room_beside_the_earlier_ones(void **state)
{
	struct own_memory own = { .resident = 10 * MB, .files = 22 * MB };
	size_t file_share = memory_file_share(112 * MB);
	assert_int_equal(file_share, 42 * MB);
	assert_int_equal(memory_plan_make(112 * MB, file_share, &own).ring, 10 * MB);
}

static void only_a_share_that_the_limit_cut_is_blamed_on_it(void **state)
{
	assert_false(memory_share_holds(MEMORY_BACKLOG, 33 * MB));
	struct memory_plan plan = memory_plan_make(16384 * MB, 0, &(struct own_memory){ 0 });
	memory_budget_divide(&plan);
	assert_true(memory_share_holds(MEMORY_BACKLOG, 32 * MB));
	assert_false(memory_share_holds(MEMORY_BACKLOG, 33 * MB));
	assert_int_equal(memory_take_shortfalls(), 0);

	plan = memory_plan_make(52 * MB, 0, &(struct own_memory){ 0 });
	memory_budget_divide(&plan);
	assert_false(memory_share_holds(MEMORY_BACKLOG, 11 * MB));
	assert_int_equal(memory_take_shortfalls(), 1U << MEMORY_BACKLOG);
	assert_int_equal(memory_take_shortfalls(), 0);
	memory_budget_lift();
}

static void a_table_that_does_not_fit_is_refused(void **state)
{
	memory_budget_divide(&(struct memory_plan){ .table_ceiling = memory_resident_size() + 100 * MB });
	CLEANUP(freep) void *first = memory_allocate_table(40 * MB);
	assert_non_null(first);
	assert_false(memory_take_table_refusal());
	assert_null(memory_allocate_table(40 * MB));
	assert_true(memory_take_table_refusal());
	memory_budget_lift();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_budget_leaves_room_for_the_others_to_grow),
		cmocka_unit_test(the_ring_and_the_queues_give_way_to_tables),
		cmocka_unit_test(a_dump_on_a_tmpfs_has_room_beside_the_earlier_ones),
		cmocka_unit_test(only_a_share_that_the_limit_cut_is_blamed_on_it),
		cmocka_unit_test(a_table_that_does_not_fit_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
