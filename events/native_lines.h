// RecTrace/NativeLines: what DWARF said of addresses in one ELF file. The verb symbolize writes it, and
// docs/trace-file.md gives its layout.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"
#include "nettrace-format/schema.h"

#define NATIVE_LINES_MAX_PLACES 32

extern const struct event_schema own_native_lines;

struct native_place {
	const char *inlined; // The function's name; "" if that is not known, and NULL if it was not inlined.
	const char *file;    // "" if it is not known.
	uint32_t line;
};

// A link-time address, with its outermost place first.
struct native_address {
	uint64_t address;
	size_t count;
	struct native_place places[NATIVE_LINES_MAX_PLACES];
};

// The next row. A zeroed struct is empty.
struct native_lines_row {
	struct buffer texts, addresses;
	struct map offsets; // In texts, plus one, by the address of the text.
};

// Equal texts should be one pointer, and must last until the row is put. Returns whether the row is now full.
bool native_lines_add(struct native_lines_row *row, const struct native_address *address);
// Appends the payload, and empties the row.
void native_lines_put(struct buffer *out, const char *build_id, struct native_lines_row *row);

// Points into a payload.
struct native_lines_cursor {
	struct cursor build_id, texts, addresses;
};

struct native_lines_cursor native_lines_over(struct cursor payload);
// False at the row's end, or where it is malformed. The texts point into the payload.
bool native_lines_next(struct native_lines_cursor *row, struct native_address *ret);
