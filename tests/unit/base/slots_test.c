#include "tests/unit/unit.h"

#include <stdlib.h>

#include "base/slots.h"

struct entry {
	uint32_t generation;
	int *release_count;
};

static void release(void *entry)
{
	++*((struct entry *)entry)->release_count;
}

static void the_next_user_of_a_slot_does_not_get_the_last_ones_entry(void **state)
{
	struct slot_pool pool = { 0 };
	struct slot_table table = SLOT_TABLE(struct entry, release);
	struct slot first = { 0 }, second = { 0 };
	int release_count = 0;
	((struct entry *)slot_table_get(&table, slot_ensure(&pool, &first)))->release_count = &release_count;
	assert_non_null(slot_table_find(&table, slot_ensure(&pool, &first)));
	assert_null(slot_table_find(&table, second));

	slot_pool_release(&pool, first);
	assert_int_equal(slot_ensure(&pool, &second).index, first.index);
	assert_null(slot_table_find(&table, second));
	struct entry *entry = slot_table_get(&table, second);
	assert_null(entry->release_count);
	assert_int_equal(release_count, 1);

	entry->release_count = &release_count;
	slot_table_free(&table);
	assert_int_equal(release_count, 2);
	free(pool.released);
}

static void a_table_follows_the_objects_that_live_at_one_time(void **state)
{
	struct slot_pool pool = { 0 };
	struct slot_table table = SLOT_TABLE(struct entry, NULL);
	struct slot living[10] = { 0 };
	for (size_t i = 0; i < 100000; i++) {
		slot_pool_release(&pool, living[i % 10]);
		living[i % 10] = slot_pool_take(&pool);
		slot_table_get(&table, living[i % 10]);
	}
	assert_in_range(table.capacity, 10, 32);
	slot_table_free(&table);
	free(pool.released);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_next_user_of_a_slot_does_not_get_the_last_ones_entry),
		cmocka_unit_test(a_table_follows_the_objects_that_live_at_one_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
