// Puts the text of events into time order. The runtime writes its threads' events in batches, and marks the points
// before which nothing older follows. A zeroed struct is empty.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

struct time_order {
	struct buffer text; // Append an event's text here, then call time_order_add.
	struct timed_text *items;
	size_t count, capacity;
	size_t kept; // How many the last release left.
};

// `sorted` says that no later event is older. Appends to `out` texts whose place is then certain; or all of them, once
// they fill 64 MB.
void time_order_add(struct time_order *order, uint64_t time_ns, bool sorted, struct buffer *out);
// Appends all that is left.
void time_order_drain(struct time_order *order, struct buffer *out);
void time_order_free(struct time_order *order);
