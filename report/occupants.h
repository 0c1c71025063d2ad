// Internal to the view: what lay at which addresses, and when. Ranges may overlap, since addresses are reused.
// A zeroed struct is empty. Add every occupant before the first search.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct occupant {
	uint64_t first, last; // Both inclusive.
	uint64_t time_ns;     // Since when it is there; or if `ended`, until when it was.
	bool ended;
	uint32_t order;	  // Of adding. Of a function's aliases, the first is used.
	const void *what; // Occupants with the same one are alike.
	uint64_t module_id;
	uint64_t highest_last; // Of those sorted before it, and itself.
};

struct occupants {
	struct occupant *items;
	size_t count, capacity;
	bool sorted;
};

void occupants_add(struct occupants *occupants, struct occupant occupant);
// The one at that address at that time, or else the nearest in time; NULL if there never was one. Sets *timeless to
// false if another time may have another answer.
const struct occupant *occupants_find(struct occupants *occupants, uint64_t address, uint64_t time_ns, bool *timeless);
