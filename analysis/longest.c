#include "analysis/longest.h"

#include <string.h>

#include "base/alloc.h"

static int compare_starts(const void *left, const void *right)
{
	const struct longest_key *a = left, *b = right;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int compare_durations(const void *left, const void *right)
{
	const struct longest_key *a = left, *b = right;
	return (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns) ?: compare_starts(a, b);
}

void longest_add(struct longest *longest, const void *item)
{
	if (longest->count / 2 >= longest->limit)
		longest_finish(longest);
	longest->items = array_reserve(longest->items, &longest->capacity, longest->count + 1, longest->item_size);
	memcpy((char *)longest->items + longest->count++ * longest->item_size, item, longest->item_size);
	longest->added_count++;
}

void longest_finish(struct longest *longest)
{
	if (longest->count)
		qsort(longest->items, longest->count, longest->item_size, compare_durations);
	longest->count = MIN(longest->count, longest->limit);
}

void longest_sort_by_start(struct longest *longest, size_t count)
{
	if (count)
		qsort(longest->items, count, longest->item_size, compare_starts);
}

void longest_free(struct longest *longest)
{
	free(TAKE(longest->items));
}
