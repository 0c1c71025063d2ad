// The addresses that one process's code has in one trace. A zeroed struct is an empty set.
//
// Readers know one name per address for a process's whole life. So the first code that the trace names at an address
// keeps it, and later code there is shifted to an invented range above every real address.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/ranges.h"

struct address_claims {
	struct ranges claimed;
	size_t count;
	uint64_t invented_size;
};

// Returns what to add to the addresses of a range that is about to appear in the trace.
uint64_t address_claims_add(struct address_claims *claims, struct range range);
// Keeps later code away from a range that one of the runtime's own events names.
void address_claims_take(struct address_claims *claims, struct range range);
// Whether the range begins with code that kept its addresses in address_claims_add.
bool address_claims_were_added(struct address_claims *claims, struct range range);
void address_claims_free(struct address_claims *claims);
