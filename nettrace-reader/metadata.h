// Parses the description of a kind of event. Each function returns a schema to release with free(), or NULL if the
// bytes are malformed. Fields that cannot be understood (an unknown type, too many, too deep) do not make them so: the
// schema then has the whole fields before those.
#pragma once
#include "base/cursor.h"
#include "nettrace-format/schema.h"

#define METADATA_MAX_FIELDS 4096 // Nodes, at every depth.
#define METADATA_MAX_DEPTH 16

// Versions 4 and 5, and user_events: from the provider's name to the end.
struct event_schema *metadata_parse_blob(struct cursor blob);
// Version 6: a row from the provider's name to its end.
struct event_schema *metadata_parse_row(struct cursor row);

// Takes a version 6 string: a varint size, then UTF-8.
static inline struct cursor cursor_counted_text(struct cursor *c)
{
	return cursor_split(c, cursor_varint(c));
}
