// When some activities were open, by their ids, and so which of them an event belongs to. A zeroed struct is empty.
#pragma once
#include "base/map.h"
#include "events/activity_path.h"

#define NO_OWNER UINT32_MAX

struct activity_spans {
	struct activity_span *items;
	size_t count, capacity;
	struct map first_by_key;
	bool has_shared_key; // Several owners had one key at once.
};

// The times are inclusive. The key is from activity_path_key, unless the caller looks it up with activity_spans_find.
void activity_spans_add(struct activity_spans *spans, uint64_t key, uint64_t start_ns, uint64_t end_ns, uint32_t owner);
// After the last has been added.
void activity_spans_complete(struct activity_spans *spans);
void activity_spans_free(struct activity_spans *spans);

// The owner of the span that is open then. NO_OWNER if none is, or if several owners had that key at once, as .NET 10
// lets happen.
uint32_t activity_spans_find(const struct activity_spans *spans, uint64_t key, uint64_t time_ns);
// Likewise for the innermost of a path's activities that has a span.
uint32_t activity_spans_owner(const struct activity_spans *spans, uint64_t process_key,
			      const struct activity_path *path, uint64_t time_ns);
