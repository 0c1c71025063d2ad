// Keeps the longest of any number of intervals, in bounded memory.
#pragma once
#include <stddef.h>
#include <stdint.h>

// What a list in JSON holds unless --top asks for more.
#define LONGEST_DEFAULT_LIMIT 10000

// Each item begins with this.
struct longest_key {
	uint64_t duration_ns, start_ns;
};

// Start with { .item_size = ..., .limit = ... }.
struct longest {
	size_t item_size, limit;
	void *items;
	size_t count, capacity;
	uint64_t added_count;
};

void longest_add(struct longest *longest, const void *item);
// After the last one: leaves `limit` items at most, the longest first.
void longest_finish(struct longest *longest);
// Puts the first `count` items in order of time.
void longest_sort_by_start(struct longest *longest, size_t count);
void longest_free(struct longest *longest);
