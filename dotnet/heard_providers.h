// Which of the providers that were asked for have given an event. One thread at a time.
#pragma once
#include "base/buffer.h"
#include "dotnet/dotnet.h"

// A zeroed struct has heard none.
struct heard_providers {
	struct buffer type_was_seen; // A byte for each event type.
	const char **names;	     // Owned by the event types.
	size_t count;
	size_t capacity;
};

void heard_providers_free(struct heard_providers *heard);
// Cheap enough for every event.
void heard_providers_add(struct heard_providers *heard, const struct event_type *type);
bool heard_providers_has(const struct heard_providers *heard, const char *provider);
