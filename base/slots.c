#include "base/slots.h"

#include <string.h>

#include "base/alloc.h"

struct slot slot_pool_take(struct slot_pool *pool)
{
	if (!pool->released_count)
		return (struct slot){ pool->used_count++, 1 };
	struct slot slot = pool->released[--pool->released_count];
	return (struct slot){ slot.index, slot.generation + 1 ?: 1 };
}

void slot_pool_release(struct slot_pool *pool, struct slot slot)
{
	if (slot.generation)
		*ARRAY_PUSH(pool->released, pool->released_count, pool->released_capacity) = slot;
}

static uint32_t *vacate(struct slot_table *table, size_t index)
{
	uint32_t *entry = (uint32_t *)(table->entries + index * table->entry_size);
	if (*entry && table->release)
		table->release(entry);
	return memset(entry, 0, table->entry_size);
}

void *slot_table_add(struct slot_table *table, struct slot slot)
{
	size_t known = table->capacity;
	if (slot.index >= known) {
		table->entries = array_reserve(table->entries, &table->capacity, slot.index + 1, table->entry_size);
		memset(table->entries + known * table->entry_size, 0, (table->capacity - known) * table->entry_size);
	}
	uint32_t *entry = vacate(table, slot.index);
	*entry = slot.generation;
	return entry;
}

void slot_table_free(struct slot_table *table)
{
	for (size_t i = 0; i < table->capacity; i++)
		vacate(table, i);
	free(TAKE(table->entries));
	table->capacity = 0;
}
