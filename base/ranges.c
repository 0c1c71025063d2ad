#include "base/ranges.h"

#include <search.h>
#include <stdlib.h>

// Ranges that overlap compare as equal.
static int compare(const void *left, const void *right)
{
	const struct range *a = left, *b = right;
	return a->end <= b->start ? -1 : a->start >= b->end;
}

void *ranges_find(const struct ranges *set, uint64_t start, uint64_t end)
{
	void **node = tfind(&(struct range){ start, end }, &set->root, compare);
	return node ? *node : NULL;
}

void ranges_add(struct ranges *set, struct range *item)
{
	if (!tsearch(item, &set->root, compare))
		abort();
}

void *ranges_take(struct ranges *set, uint64_t start, uint64_t end)
{
	struct range *item = ranges_find(set, start, end);
	if (item)
		tdelete(item, &set->root, compare);
	return item;
}

void ranges_clear(struct ranges *set, void (*release)(void *item))
{
	tdestroy(set->root, release);
	set->root = NULL;
}
