// A hash table from 64-bit keys to pointers that are not NULL. A zeroed struct is an empty map. It owns no value.
#pragma once
#include <stddef.h>
#include <stdint.h>

struct map_slot {
	uint64_t key;
	void *value; // NULL in a free slot.
};

struct map {
	struct map_slot *slots;
	size_t capacity; // Zero or a power of two.
	size_t count;
};

// One key from two numbers. Its high bits are the best mixed; for one `a`, no two `b` share a key.
static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	a *= UINT64_C(0x9e3779b97f4a7c15);
	return ((a ^ a >> 32) * UINT64_C(0x9e3779b97f4a7c15) + b) * UINT64_C(0xd6e8feb86659fd93);
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32 & (map->capacity - 1);
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;
	size_t i = map_home(map, key);
	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return map->slots[i].value;
}

// Both return the value that the key had, or NULL.
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);
// For a map that owns values from malloc: the key's value, which is new and zeroed if it had none; and their end.
void *map_find_or_add(struct map *map, uint64_t key, size_t size);
void map_free_with_values(struct map *map);
// Leaves an empty map. Also serves as a CLEANUP guard.
void map_free(struct map *map);

// Sets the pointer `item` to each value in turn. The map must not change meanwhile.
#define MAP_FOR_EACH(item, map)                                           \
	for (size_t item##_i = 0; item##_i < (map)->capacity; item##_i++) \
		if (((item) = (map)->slots[item##_i].value))
// Within that loop, the item's key.
#define MAP_KEY(item, map) ((map)->slots[item##_i].key)
