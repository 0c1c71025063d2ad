// Which of the providers that were asked for have given an event, and which sources a span. One thread at a time.
#pragma once
#include "base/buffer.h"
#include "dotnet/dotnet.h"

// Start with span_sources, which is borrowed.
struct seen_providers {
	const struct buffer *span_sources;
	// A bit for each of them: it has given a span; and one that the app's own tracing has sampled.
	uint64_t given_sources, taken_sources;
	struct buffer type_was_seen; // A byte for each event type.
	const char **names;	     // Owned by the event types.
	size_t count;
	size_t capacity;
	bool has_missed_events; // A session lost some, or may have.
};

void seen_providers_free(struct seen_providers *seen);
// Cheap enough for every event.
void seen_providers_add(struct seen_providers *seen, const struct dotnet_event *event);
bool seen_providers_has(const struct seen_providers *seen, const char *provider);
