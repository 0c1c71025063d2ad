// Lets several owners each keep their own data about shared objects, at the cost of an array index.
//
// An object holds a slot: a small number that is reused once the object is gone, and a generation that tells its
// users apart. Each owner has a table indexed by that number, and never has to hear of an object's end. One thread.
#pragma once
#include <stddef.h>
#include <stdint.h>

// A zeroed struct is no slot: an object gets one when a table first needs it, which keeps the tables dense.
struct slot {
	uint32_t index;
	uint32_t generation;
};

// The slots of one kind of object. A zeroed struct is ready for use.
struct slot_pool {
	struct slot *released;
	size_t released_count, released_capacity;
	uint32_t used_count;
};

struct slot slot_pool_take(struct slot_pool *pool);
// Does nothing if it is no slot.
void slot_pool_release(struct slot_pool *pool, struct slot slot);

// Gives the object's slot, after taking one if it has none.
static inline struct slot slot_ensure(struct slot_pool *pool, struct slot *slot)
{
	if (!slot->generation)
		*slot = slot_pool_take(pool);
	return *slot;
}

// Entries are structs whose first member is `uint32_t generation`. Start with SLOT_TABLE.
struct slot_table {
	size_t entry_size;
	void (*release)(void *entry); // For an entry that makes room for another, or is left at the end. May be NULL.
	uint8_t *entries;
	size_t capacity;
};

#define SLOT_TABLE(entry_type, release_entry) ((struct slot_table){ sizeof(entry_type), release_entry, NULL, 0 })

// NULL if the table has no entry for the slot's object.
static inline void *slot_table_find(const struct slot_table *table, struct slot slot)
{
	if (slot.index >= table->capacity || !slot.generation)
		return NULL;
	uint32_t *entry = (uint32_t *)(table->entries + slot.index * table->entry_size);
	return *entry == slot.generation ? entry : NULL;
}

// A zeroed entry. It may move the table's other entries.
void *slot_table_add(struct slot_table *table, struct slot slot);

static inline void *slot_table_get(struct slot_table *table, struct slot slot)
{
	return slot_table_find(table, slot) ?: slot_table_add(table, slot);
}

void slot_table_free(struct slot_table *table);
