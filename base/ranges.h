// A set of address ranges that do not overlap. A zeroed struct is an empty set.
// Items embed a struct range as their first member, which must not change while they are in the set. It owns none.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
	uint64_t start;
	uint64_t end; // Exclusive, and above start.
};

struct ranges {
	struct range_block *blocks;
	size_t count, capacity;
};

// Some item that overlaps [start, end), or NULL.
void *ranges_find(const struct ranges *set, uint64_t start, uint64_t end);
// Some item that passes the test, or NULL. It goes through all.
const void *ranges_search(const struct ranges *set, bool (*test)(const void *item, const void *key), const void *key);
// The item must overlap no other.
void ranges_add(struct ranges *set, struct range *item);
// Removes and returns some item that overlaps [start, end), or NULL.
void *ranges_take(struct ranges *set, uint64_t start, uint64_t end);
// Hands every item to release, and leaves an empty set.
void ranges_clear(struct ranges *set, void (*release)(void *item));
