#include "report/occupants.h"

#include "base/alloc.h"

// Bounds a search among very many overlapping ranges.
#define MAX_CANDIDATES 4096

void occupants_add(struct occupants *occupants, struct occupant occupant)
{
	occupant.order = occupants->count;
	*ARRAY_PUSH(occupants->items, occupants->count, occupants->capacity) = occupant;
}

static int compare_starts(const void *left, const void *right)
{
	const struct occupant *a = left, *b = right;
	return (a->first > b->first) - (a->first < b->first);
}

static void sort(struct occupants *occupants)
{
	qsort(occupants->items, occupants->count, sizeof(*occupants->items), compare_starts);
	uint64_t highest = 0;
	for (size_t i = 0; i < occupants->count; i++)
		occupants->items[i].highest_last = highest = MAX(highest, occupants->items[i].last);
	occupants->sorted = true;
}

static size_t count_starting_up_to(const struct occupants *occupants, uint64_t address)
{
	size_t low = 0, high = occupants->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (occupants->items[middle].first <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// Lower is likelier: one that had arrived by then, one that is seen later, one that had left.
static int rank(const struct occupant *occupant, uint64_t time_ns)
{
	return occupant->time_ns > time_ns ? 1 : occupant->ended ? 2 : 0;
}

static bool is_likelier(const struct occupant *a, const struct occupant *b, uint64_t time_ns)
{
	if (rank(a, time_ns) != rank(b, time_ns))
		return rank(a, time_ns) < rank(b, time_ns);
	if (a->time_ns == b->time_ns)
		return a->order < b->order;
	return a->time_ns > time_ns ? a->time_ns < b->time_ns : a->time_ns > b->time_ns;
}

const struct occupant *occupants_find(struct occupants *occupants, uint64_t address, uint64_t time_ns, bool *timeless)
{
	if (!occupants->count)
		return NULL;
	if (!occupants->sorted)
		sort(occupants);
	const struct occupant *best = NULL;
	size_t end = count_starting_up_to(occupants, address);
	for (size_t i = end; i > 0 && end - i < MAX_CANDIDATES && occupants->items[i - 1].highest_last >= address;
	     i--) {
		const struct occupant *occupant = &occupants->items[i - 1];
		if (occupant->last < address)
			continue;
		if (best && best->what != occupant->what)
			*timeless = false;
		if (!best || is_likelier(occupant, best, time_ns))
			best = occupant;
	}
	return best;
}
