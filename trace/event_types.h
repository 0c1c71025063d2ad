// Internal to the trace model: the types of a trace's events. Start with { .interned = ... }.
#pragma once
#include "nettrace-reader/payload_repair.h"
#include "trace/interned.h"

struct trace_event_types {
	struct trace_interned *interned;
	struct map by_name; // By the address of the interned full name.
	struct trace_event_type **items;
	size_t count, capacity;
	bool is_complete; // No type is added any more.
};

// Kept as the `user` of each of the reader's metadata rows that has an event.
struct described_metadata {
	struct event_description *description;
	struct trace_event_type *type; // NULL if the types were complete without it.
	struct described_metadata *other_version;
	struct payload_repair *repair; // May be NULL.
};

const struct described_metadata *trace_event_types_add(struct trace_event_types *types,
						       const struct nettrace_event *raw);

// The result lasts until the row is forgotten.
static inline const struct described_metadata *trace_event_types_describe(struct trace_event_types *types,
									  const struct nettrace_event *raw)
{
	// A label of the event may override the row's version, which is one byte.
	for (const struct described_metadata *known = raw->metadata->user; known; known = known->other_version)
		if (known->description->schema.version == raw->version)
			return known;
	return trace_event_types_add(types, raw);
}

// For the reader's `forget` handler.
void trace_event_types_forget(struct nettrace_metadata *metadata);
// Call it once every event has been described. Returns the set of their roles.
uint64_t trace_event_types_complete(struct trace_event_types *types);
void trace_event_types_free(struct trace_event_types *types);
