// Internal to the trace model: what lay at which addresses, and when. Ranges may overlap, since addresses are reused.
// A zeroed struct is empty. Add every range before the first search.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct timed_range {
	uint64_t first, last; // Both inclusive.
	uint64_t time_ns;     // Since when it is there; or if `ended`, until when it was.
	bool ended;
	uint32_t order;	       // Of adding. Of a function's aliases, the first is used.
	const void *content;   // Equal contents are one pointer.
	uint64_t highest_last; // Of those sorted before it, and itself.
};

struct timed_ranges {
	struct timed_range *items;
	size_t count, capacity;
	bool sorted;
};

void timed_ranges_add(struct timed_ranges *ranges, struct timed_range range);
// The content at that address at that time, or else the nearest in time; NULL if there never was one. Sets *timeless to
// false if another time may have another answer.
const void *timed_ranges_find(struct timed_ranges *ranges, uint64_t address, uint64_t time_ns, bool *timeless);
