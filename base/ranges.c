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

struct range_search {
	bool (*test)(const void *item, const void *key);
	const void *key, *found;
};

static void test_node(const void *node, VISIT visit, void *context)
{
	struct range_search *search = context;
	const void *item = *(const void *const *)node;
	if (!search->found && (visit == postorder || visit == leaf) && search->test(item, search->key))
		search->found = item;
}

const void *ranges_search(const struct ranges *set, bool (*test)(const void *item, const void *key), const void *key)
{
	struct range_search search = { test, key, NULL };
	twalk_r(set->root, test_node, &search);
	return search.found;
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
