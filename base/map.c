#include "base/map.h"

#include "base/alloc.h"

static struct map_slot *find_slot(const struct map *map, uint64_t key)
{
	size_t i = map_home(map, key);
	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return &map->slots[i];
}

static void grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.capacity ? old.capacity * 2 : 8;
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*find_slot(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void *map_put(struct map *map, uint64_t key, void *value)
{
	if (map->count >= map->capacity / 4 * 3)
		grow(map);
	struct map_slot *slot = find_slot(map, key);
	void *old = slot->value;
	map->count += !old;
	*slot = (struct map_slot){ key, value };
	return old;
}

void *map_remove(struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;
	struct map_slot *slot = find_slot(map, key);
	void *old = slot->value;
	if (!old)
		return NULL;
	// Close the gap: pull back each later entry of the run whose home is not between the gap and itself.
	size_t mask = map->capacity - 1, gap = slot - map->slots;
	for (size_t i = (gap + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		if (((i - map_home(map, map->slots[i].key)) & mask) >= ((i - gap) & mask)) {
			map->slots[gap] = map->slots[i];
			gap = i;
		}
	}
	map->slots[gap].value = NULL;
	map->count--;
	return old;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

void *map_find_or_add(struct map *map, uint64_t key, size_t size)
{
	void *value = map_get(map, key);
	if (!value)
		map_put(map, key, value = xcalloc(1, size));
	return value;
}

void map_free_with_values(struct map *map)
{
	void *value;
	MAP_FOR_EACH(value, map)
		free(value);
	map_free(map);
}
