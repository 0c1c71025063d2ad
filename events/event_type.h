// The kinds of event in a recording. Any thread may add one; a type never changes and lives as long as the set.
#pragma once
#include "nettrace-format/schema.h"

struct event_types;

struct event_type {
	uint32_t index; // Counts from 0, for tables beside the set.
	// As it goes into the file. TraceEvent knows one layout per provider and event id, so a second layout under one
	// id has been given a free id. The runtime's own providers keep theirs: their layouts are built into readers.
	const struct event_schema *schema;
};

struct event_types *event_types_create(void);
// Adds an owner, and returns types. Each owner calls event_types_destroy, and the last call frees the set.
struct event_types *event_types_ref(struct event_types *types);
void event_types_destroy(struct event_types *types);

// The one type for this schema, which is copied. It takes a lock, so cache the answer. NULL once the set is full.
const struct event_type *event_types_add(struct event_types *types, const struct event_schema *schema);
