#include "trace/timed_ranges.h"

#include "base/alloc.h"
#include "base/sorted.h"

// Bounds a search among very many overlapping ranges.
#define MAX_CANDIDATES 4096

void timed_ranges_add(struct timed_ranges *ranges, struct timed_range range)
{
	range.order = ranges->count;
	*ARRAY_PUSH(ranges->items, ranges->count, ranges->capacity) = range;
}

static int compare_starts(const void *left, const void *right)
{
	const struct timed_range *a = left, *b = right;
	return (a->first > b->first) - (a->first < b->first);
}

static void sort(struct timed_ranges *ranges)
{
	qsort(ranges->items, ranges->count, sizeof(*ranges->items), compare_starts);
	uint64_t highest = 0;
	for (size_t i = 0; i < ranges->count; i++)
		ranges->items[i].highest_last = highest = MAX(highest, ranges->items[i].last);
	ranges->sorted = true;
}

static size_t count_starting_up_to(const struct timed_ranges *ranges, uint64_t address)
{
	return COUNT_UP_TO(ranges->items, ranges->count, first, address);
}

// Lower is likelier: one that had arrived by then, one that is seen later, one that had left.
static int rank(const struct timed_range *range, uint64_t time_ns)
{
	return range->time_ns > time_ns ? 1 : range->ended ? 2 : 0;
}

static bool is_likelier(const struct timed_range *a, const struct timed_range *b, uint64_t time_ns)
{
	if (rank(a, time_ns) != rank(b, time_ns))
		return rank(a, time_ns) < rank(b, time_ns);
	if (a->time_ns == b->time_ns)
		return a->order < b->order;
	return a->time_ns > time_ns ? a->time_ns < b->time_ns : a->time_ns > b->time_ns;
}

const void *timed_ranges_find(struct timed_ranges *ranges, uint64_t address, uint64_t time_ns, bool *timeless)
{
	if (!ranges->count)
		return NULL;
	if (!ranges->sorted)
		sort(ranges);
	const struct timed_range *best = NULL;
	size_t end = count_starting_up_to(ranges, address);
	for (size_t i = end; i > 0 && end - i < MAX_CANDIDATES && ranges->items[i - 1].highest_last >= address; i--) {
		const struct timed_range *range = &ranges->items[i - 1];
		if (range->last < address)
			continue;
		if (best && best->content != range->content)
			*timeless = false;
		if (!best || is_likelier(range, best, time_ns))
			best = range;
	}
	return best ? best->content : NULL;
}
