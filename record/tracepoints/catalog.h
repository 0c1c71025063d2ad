// The events that this kernel offers: its tracepoints, and perf's software events.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

#define SYSTEM_SOFTWARE "software" // The system in the full names of software events.

struct software_event {
	const char *name, *alias; // The names that perf uses. The alias may be NULL.
	uint64_t config;
	bool is_clock; // Its period is in nanoseconds.
	bool has_address;
};

struct catalog_entry {
	char *full_name;		       // "system:name"
	const char *name;		       // Within full_name.
	const struct software_event *software; // NULL for a tracepoint.
};

// Sorted by name. A zeroed struct is an empty one.
struct kernel_event_catalog {
	struct catalog_entry *items;
	size_t count, capacity;
	bool lacks_tracepoints;
	struct error tracefs_error; // Why the tracepoints could not be read.
};

// Mounts tracefs if need be. If that cannot be read, there are software events only.
void catalog_read(struct kernel_event_catalog *catalog);
// The software events, and the tracepoints of a text with a "system:name" on each line.
void catalog_parse(struct kernel_event_catalog *catalog, const char *lines);
void catalog_free(struct kernel_event_catalog *catalog);

// Appends the text that describes a tracepoint's records.
MUST_CHECK int catalog_read_format(const char *full_name, struct buffer *out, struct error *err);
