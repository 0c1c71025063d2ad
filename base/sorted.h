// Binary search in a sorted array of unsigned integers of 32 or 64 bits, or of structs with such a member.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t sorted_count(const void *items, size_t count, size_t item_size, size_t key_offset, size_t key_size,
				  uint64_t value, bool includes_value)
{
	size_t low = 0;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		const void *at = (const char *)items + middle * item_size + key_offset;
		uint64_t key = key_size == sizeof(uint64_t) ? *(const uint64_t *)at : *(const uint32_t *)at;
		if (includes_value ? key <= value : key < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// A key of another type does not compile.
#define SORTED_KEY_SIZE(key) _Generic((key), uint32_t : sizeof(uint32_t), uint64_t : sizeof(uint64_t))
#define SORTED_MEMBERS(items, count, member) \
	items, count, sizeof(*(items)), offsetof(typeof(*(items)), member), SORTED_KEY_SIZE((items)->member)
#define SORTED_VALUES(values, count) values, count, sizeof(*(values)), 0, SORTED_KEY_SIZE(*(values))

// How many items have a member that is at most the value; and how many have one below it.
#define COUNT_UP_TO(items, count, member, value) sorted_count(SORTED_MEMBERS(items, count, member), value, true)
#define COUNT_BELOW(items, count, member, value) sorted_count(SORTED_MEMBERS(items, count, member), value, false)
// The same for integers.
#define COUNT_VALUES_UP_TO(values, count, value) sorted_count(SORTED_VALUES(values, count), value, true)
#define COUNT_VALUES_BELOW(values, count, value) sorted_count(SORTED_VALUES(values, count), value, false)
