// Internal to the trace model: the native lines that a trace itself has, from the verb symbolize.
#pragma once
#include "base/cursor.h"
#include "symbolize/dwarf_lines.h"
#include "trace/interned.h"

// A zeroed struct is empty.
struct kept_places {
	struct map by_address;
};

void kept_places_free(struct kept_places *kept);
// Takes the payload of a NativeLines row.
void kept_places_learn(struct kept_places *kept, struct trace_interned *interned, struct cursor payload);
// As dwarf_lines_find. build_id is an interned text, or NULL.
size_t kept_places_find(const struct kept_places *kept, const char *build_id, uint64_t link_address,
			struct dwarf_place places[DWARF_MAX_PLACES]);
