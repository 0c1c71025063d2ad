// A process's executable mappings through time. The kernel reports no unmapping, so a span lasts until another covers
// it. A zeroed struct is an empty space.
#pragma once
#include "process/module.h"

#define MAX_SPANS 65536

struct span {
	uint64_t start, end;
	uint64_t offset;       // In the module's file.
	struct module *module; // NULL for generated code.
	uint64_t from_ns, until_ns;
};

struct address_space {
	struct span *spans; // Current ones, in order of address.
	size_t count, capacity;
	struct span *past; // Covered ones, kept while samples from their time may still come.
	size_t past_count, past_capacity;
	uint64_t changed_ns; // When a span was last covered.
	uint32_t version;    // Grows whenever what was learnt about an address may no longer hold.
};

// Whether all spaces together are within their share of memory. If not, a storm of short processes goes without.
bool address_spaces_have_room(void);

// Each takes its own reference to the span's module.
// Returns whether the span covered other code.
bool address_space_add(struct address_space *space, const struct span *span);
// Adds the span only where nothing is known yet.
void address_space_fill(struct address_space *space, const struct span *span);

// Valid until the space next changes. NULL if no code was there.
const struct span *address_space_find(const struct address_space *space, uint64_t address, uint64_t time_ns);
void address_space_forget_past(struct address_space *space, uint64_t before_ns);
void address_space_free(struct address_space *space);

// What to add to an address to get its offset in the file.
static inline uint64_t span_to_offset(const struct span *span)
{
	return span->offset - span->start;
}
