// Which of the providers that were asked for have given an event. One thread at a time.
#pragma once
#include "base/buffer.h"
#include "dotnet/dotnet.h"

// A zeroed struct is an empty set.
struct seen_providers {
	struct buffer type_was_seen; // A byte for each event type.
	const char **names;	     // Owned by the event types.
	size_t count;
	size_t capacity;
	bool has_missed_events; // A session lost some, or may have.
};

void seen_providers_free(struct seen_providers *seen);
// Cheap enough for every event.
void seen_providers_add(struct seen_providers *seen, const struct event_type *type);
bool seen_providers_has(const struct seen_providers *seen, const char *provider);
