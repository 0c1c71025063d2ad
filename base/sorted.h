// Binary search in an array of structs that is sorted by a uint64_t member.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t sorted_count(const void *items, size_t count, size_t item_size, size_t key_offset, uint64_t value,
				  bool includes_value)
{
	size_t low = 0;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t key = *(const uint64_t *)((const char *)items + middle * item_size + key_offset);
		if (includes_value ? key <= value : key < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// A member of another type does not compile.
#define SORTED_KEY_OFFSET(items, member) _Generic((items)->member, uint64_t : offsetof(typeof(*(items)), member))

// How many items have a member that is at most the value; and how many have one below it.
#define COUNT_UP_TO(items, count, member, value) \
	sorted_count(items, count, sizeof(*(items)), SORTED_KEY_OFFSET(items, member), value, true)
#define COUNT_BELOW(items, count, member, value) \
	sorted_count(items, count, sizeof(*(items)), SORTED_KEY_OFFSET(items, member), value, false)
