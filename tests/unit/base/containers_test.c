#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/ranges.h"
#include "tests/unit/random.h"

#define KEY_COUNT 500

static void map_agrees_with_an_array_through_random_changes(void **state)
{
	struct random random = random_from_seed();
	struct map map = { 0 };
	void *expected[KEY_COUNT] = { 0 };
	for (uintptr_t step = 1; step < 50000; step++) {
		uint64_t index = random_below(&random, KEY_COUNT), key = index << 40;
		void *value = random_below(&random, 2) ? (void *)step : NULL;
		assert_ptr_equal(value ? map_put(&map, key, value) : map_remove(&map, key), expected[index]);
		expected[index] = value;
		index = random_below(&random, KEY_COUNT);
		assert_ptr_equal(map_get(&map, index << 40), expected[index]);
	}
	map_free(&map);
}

static void ranges_touch_without_overlapping(void **state)
{
	struct range low = { 10, 20 }, high = { 20, 30 };
	struct ranges set = { 0 };
	ranges_add(&set, &low);
	ranges_add(&set, &high);
	assert_ptr_equal(ranges_find(&set, 19, 20), &low);
	assert_ptr_equal(ranges_find(&set, 20, 21), &high);
	assert_null(ranges_find(&set, 30, 40));
	assert_non_null(ranges_take(&set, 0, 100));
	assert_non_null(ranges_take(&set, 0, 100));
	assert_null(ranges_take(&set, 0, 100));
}

#define SPACE_SIZE 20000

static void ranges_agree_with_an_array_through_random_changes(void **state)
{
	struct random random = random_from_seed();
	struct ranges set = { 0 };
	static struct range *owners[SPACE_SIZE];
	for (int step = 0; step < 60000; step++) {
		bool is_emptying = step / 15000 % 2;
		struct range range = { .start = random_below(&random, SPACE_SIZE - 40) };
		range.end = range.start + 1 + random_below(&random, is_emptying ? 40 : 6);
		for (struct range *old; (old = ranges_take(&set, range.start, range.end)); free(old)) {
			assert_true(old->start < range.end && range.start < old->end);
			for (uint64_t address = old->start; address < old->end; address++)
				owners[address] = NULL;
		}
		struct range *added = is_emptying ? NULL : xmemdup(&range, sizeof(range));
		for (uint64_t address = range.start; address < range.end; address++) {
			assert_null(owners[address]);
			owners[address] = added;
		}
		if (added)
			ranges_add(&set, added);
		uint64_t address = random_below(&random, SPACE_SIZE);
		assert_ptr_equal(ranges_find(&set, address, address + 1), owners[address]);
	}
	ranges_clear(&set, free);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array_through_random_changes),
		cmocka_unit_test(ranges_agree_with_an_array_through_random_changes),
		cmocka_unit_test(ranges_touch_without_overlapping),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
