#include "tests/unit/unit.h"

#include "linux/ring_budget.h"

#define KB ((size_t)1024)
#define MB (1024 * KB)

static struct ring_budget everything_on(size_t cpus)
{
	struct ring_budget budget = { .fixed_size = 512 * KB };
	for (int use = 0; use < RING_USE_COUNT; use++)
		budget.shares[use] = (struct ring_share){ cpus, use == RING_PROCESSES ? 512 * KB : 4 * MB };
	return budget;
}

static void rings_fill_most_of_the_total_and_pass_it_only_at_their_least(void **state)
{
	for (size_t cpus = 1; cpus <= 256; cpus++) {
		size_t least = (512 + cpus * ((RING_USE_COUNT - 1) * 64 + 128)) * KB;
		for (size_t total = MB; total <= 16 * cpus * MB; total += total / 3) {
			struct ring_budget budget = everything_on(cpus);
			size_t sum = ring_budget_fit(&budget, total);
			assert_in_range(sum, total < least ? least : total / 2, total < least ? least : total);
		}
	}
}

static void a_use_without_rings_takes_nothing_from_the_others(void **state)
{
	struct ring_budget budget = { .shares = { [RING_SAMPLES] = { 2, 5 * MB }, [RING_WAITS] = { 0, 64 * MB } } };
	assert_int_equal(ring_budget_fit(&budget, 8 * MB), 8 * MB);
	assert_int_equal(budget.shares[RING_SAMPLES].size, 4 * MB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rings_fill_most_of_the_total_and_pass_it_only_at_their_least),
		cmocka_unit_test(a_use_without_rings_takes_nothing_from_the_others),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
