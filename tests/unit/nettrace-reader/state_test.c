#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "nettrace-reader/state.h"
#include "tests/unit/random.h"

#define ID_COUNT 40

// The ids lie on both sides of the largest one, after which they wrap.
static void a_table_holds_ids_that_come_in_any_order(void **state)
{
	struct random random = random_from_seed();
	struct reader_state reader = { .memory_limit = SIZE_MAX };
	for (int round = 0; round < 50; round++) {
		void *expected[ID_COUNT] = { 0 };
		for (int step = 0; step < 300; step++) {
			uint64_t chosen = random_below(&random, ID_COUNT);
			expected[chosen] = random_below(&random, 4) ? xmalloc(1) : NULL;
			if (expected[chosen])
				assert_int_equal(
					reader_state_define(&reader, &reader.threads, chosen - 10, expected[chosen]),
					0);
			else
				reader_table_remove(&reader.threads, chosen - 10);
			size_t count = 0;
			for (uint64_t i = 0; i < ID_COUNT; i++) {
				assert_ptr_equal(reader_table_get(&reader.threads, i - 10), expected[i]);
				count += expected[i] != NULL;
			}
			assert_int_equal(reader.threads.count, count);
		}
		reader_table_clear(&reader.threads);
	}
}

static void threads_that_come_and_go_take_bounded_memory(void **state)
{
	struct reader_state reader = { .memory_limit = SIZE_MAX };
	for (uint64_t id = 1; id < 50000; id++) {
		assert_int_equal(reader_state_define(&reader, &reader.threads, id, xmalloc(1)), 0);
		assert_non_null(reader_table_get(&reader.threads, id));
		reader_table_remove(&reader.threads, id);
	}
	assert_in_range(reader.threads.item_capacity + reader.threads.others.capacity, 1, 10000);
	assert_int_equal(reader.threads.bytes, 0);
	reader_state_free(&reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_holds_ids_that_come_in_any_order),
		cmocka_unit_test(threads_that_come_and_go_take_bounded_memory),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
