#include "linux/ring_budget.h"

#define MIN_RING_SIZE ((size_t)64 << 10) // The largest record of perf_event.

// A lost mapping costs the stacks of many samples, and a starting process makes hundreds at once.
static size_t min_size(enum ring_use use)
{
	return use == RING_PROCESSES ? 2 * MIN_RING_SIZE : MIN_RING_SIZE;
}

static size_t total_size(const struct ring_budget *budget)
{
	size_t sum = budget->fixed_size;
	for (enum ring_use use = 0; use < RING_USE_COUNT; use++)
		sum += budget->shares[use].count * budget->shares[use].size;
	return sum;
}

// Returns the largest share that is above its minimum, or NULL.
static struct ring_share *next_to_shrink(struct ring_budget *budget)
{
	struct ring_share *largest = NULL;
	for (enum ring_use use = 0; use < RING_USE_COUNT; use++) {
		struct ring_share *share = &budget->shares[use];
		if (share->count && share->size > min_size(use) && (!largest || share->size > largest->size))
			largest = share;
	}
	return largest;
}

size_t ring_budget_fit(struct ring_budget *budget, size_t total)
{
	for (enum ring_use use = 0; use < RING_USE_COUNT; use++) {
		size_t wanted = budget->shares[use].size;
		for (budget->shares[use].size = min_size(use); budget->shares[use].size <= wanted / 2;)
			budget->shares[use].size *= 2;
	}
	for (struct ring_share *share; total_size(budget) > total && (share = next_to_shrink(budget));)
		share->size /= 2;
	return total_size(budget);
}
