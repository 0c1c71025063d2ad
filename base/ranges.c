// A B+ tree of two levels. The recorder searches it with cold caches, where a binary tree misses twice on each level.
#include "base/ranges.h"

#include <string.h>

#include "base/alloc.h"
#include "base/sorted.h"

#define MAX_BLOCK_COUNT 128

struct range_entry {
	uint64_t end;
	struct range *item;
};

// Never empty.
struct range_block {
	uint64_t end; // Of its last entry.
	struct range_entry *entries;
	size_t count, capacity;
};

struct range_place {
	struct range_block *block;
	size_t index;
};

// Of the first item that ends above the address, or else behind the last. The set must not be empty.
static struct range_place find_place(const struct ranges *set, uint64_t address)
{
	struct range_block *block = &set->blocks[COUNT_UP_TO(set->blocks, set->count - 1, end, address)];
	return (struct range_place){ block, COUNT_UP_TO(block->entries, block->count, end, address) };
}

static struct range *item_before(struct range_place place, uint64_t end)
{
	struct range *item = place.index < place.block->count ? place.block->entries[place.index].item : NULL;
	return item && item->start < end ? item : NULL;
}

void *ranges_find(const struct ranges *set, uint64_t start, uint64_t end)
{
	return set->count ? item_before(find_place(set, start), end) : NULL;
}

const void *ranges_search(const struct ranges *set, bool (*test)(const void *item, const void *key), const void *key)
{
	for (size_t i = 0; i < set->count; i++)
		for (size_t j = 0; j < set->blocks[i].count; j++)
			if (test(set->blocks[i].entries[j].item, key))
				return set->blocks[i].entries[j].item;
	return NULL;
}

static void insert_block(struct ranges *set, size_t index, const struct range_entry *entries, size_t count)
{
	set->blocks = array_reserve(set->blocks, &set->capacity, set->count + 1, sizeof(*set->blocks));
	memmove(&set->blocks[index + 1], &set->blocks[index], (set->count++ - index) * sizeof(*set->blocks));
	set->blocks[index] = (struct range_block){ entries[count - 1].end, xmemdup(entries, count * sizeof(*entries)),
						   count, count };
}

static void split_block(struct ranges *set, size_t index)
{
	size_t half = MAX_BLOCK_COUNT / 2;
	struct range_entry *entries = set->blocks[index].entries;
	insert_block(set, index + 1, entries + half, half);
	set->blocks[index] = (struct range_block){ entries[half - 1].end,
						   xreallocarray(entries, half, sizeof(*entries)), half, half };
}

void ranges_add(struct ranges *set, struct range *item)
{
	struct range_entry entry = { item->end, item };
	if (!set->count) {
		insert_block(set, 0, &entry, 1);
		return;
	}
	struct range_place place = find_place(set, item->start);
	struct range_block *block = place.block;
	block->entries = array_reserve(block->entries, &block->capacity, block->count + 1, sizeof(entry));
	memmove(&block->entries[place.index + 1], &block->entries[place.index],
		(block->count++ - place.index) * sizeof(entry));
	block->entries[place.index] = entry;
	block->end = block->entries[block->count - 1].end;
	if (block->count == MAX_BLOCK_COUNT)
		split_block(set, block - set->blocks);
}

void *ranges_take(struct ranges *set, uint64_t start, uint64_t end)
{
	if (!set->count)
		return NULL;
	struct range_place place = find_place(set, start);
	struct range_block *block = place.block;
	struct range *item = item_before(place, end);
	if (!item)
		return NULL;
	memmove(&block->entries[place.index], &block->entries[place.index + 1],
		(--block->count - place.index) * sizeof(*block->entries));
	if (block->count) {
		block->end = block->entries[block->count - 1].end;
		if (block->count < block->capacity / 4)
			block->entries = xreallocarray(block->entries, block->capacity /= 2, sizeof(*block->entries));
		return item;
	}
	free(block->entries);
	memmove(block, block + 1, (set->blocks + --set->count - block) * sizeof(*block));
	if (!set->count)
		ranges_clear(set, NULL);
	return item;
}

void ranges_clear(struct ranges *set, void (*release)(void *item))
{
	for (size_t i = 0; i < set->count; i++) {
		for (size_t j = 0; j < set->blocks[i].count; j++)
			release(set->blocks[i].entries[j].item);
		free(set->blocks[i].entries);
	}
	free(set->blocks);
	*set = (struct ranges){ 0 };
}
