// Internal to runtime_events: the tables of built-in events.
#pragma once
#include "nettrace-format/schema.h"

// A number has no use for its `count`, so that marks the ones that read best in hexadecimal.
#define FIELD_COUNT_HEX 16

// The rows of one id are in the order of their versions.
struct built_in_event {
	uint16_t id;
	uint8_t version; // The first that has all these fields.
	const char *name;
	const struct field *fields; // NULL if there are none, or they are not known.
	size_t field_count;
};

struct built_in_provider {
	const char *name;
	const struct built_in_event *events;
	size_t event_count;
};

extern const struct built_in_provider built_in_providers[]; // Ends with a NULL name.

extern const char field_gc_reason[], field_gc_type[], field_suspend_reason[], field_pool_reason[],
	field_allocation_kind[], field_contention_flags[], field_wait_source[];
