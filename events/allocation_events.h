// The runtime's two kinds of event about a sampled allocation.
#pragma once
#include "base/cursor.h"

struct allocation_event {
	uint64_t address, size;
	uint64_t bytes;		 // What the sample stands for.
	struct cursor type_name; // UTF-16.
};

// What an AllocationSampled of an object of that size stands for.
uint64_t allocation_sample_bytes(uint64_t size);
// False if the payload is cut short, or has no address.
bool allocation_event_parse(struct cursor payload, bool is_tick, unsigned pointer_size, struct allocation_event *ret);
