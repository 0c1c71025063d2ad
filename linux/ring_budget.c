#include "linux/ring_budget.h"

#define LEAST_SIZE ((size_t)64 << 10) // The largest record of perf_event.

// A lost mapping costs the stacks of many samples, and a starting process makes hundreds at once.
static size_t least_size(enum ring_use use)
{
	return use == RING_PROCESSES ? 2 * LEAST_SIZE : LEAST_SIZE;
}

static size_t sum_of(const struct ring_budget *budget)
{
	size_t sum = budget->fixed_size;
	for (enum ring_use use = 0; use < RING_USE_COUNT; use++)
		sum += budget->of[use].count * budget->of[use].size;
	return sum;
}

// NULL if none can shrink.
static struct ring_share *next_to_shrink(struct ring_budget *budget)
{
	struct ring_share *largest = NULL;
	for (enum ring_use use = 0; use < RING_USE_COUNT; use++) {
		struct ring_share *share = &budget->of[use];
		if (share->count && share->size > least_size(use) && (!largest || share->size > largest->size))
			largest = share;
	}
	return largest;
}

size_t ring_budget_fit(struct ring_budget *budget, size_t total)
{
	for (enum ring_use use = 0; use < RING_USE_COUNT; use++) {
		size_t wanted = budget->of[use].size;
		for (budget->of[use].size = least_size(use); budget->of[use].size <= wanted / 2;)
			budget->of[use].size *= 2;
	}
	for (struct ring_share *share; sum_of(budget) > total && (share = next_to_shrink(budget));)
		share->size /= 2;
	return sum_of(budget);
}
