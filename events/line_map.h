// Where each part of a .NET method's machine code came from: its IL offset and, once a PDB has been asked, its line.
#pragma once
#include "base/cursor.h"
#include "base/macros.h"

#define IL_OFFSET_NONE UINT32_MAX

// It lasts until the next run, or the method's end.
struct line_run {
	uint32_t native_offset; // From the method's start.
	uint32_t il_offset;	// IL_OFFSET_NONE if it is not known, and then there is no line either.
	uint32_t line;		// 0 if it is not known.
	uint32_t file;		// An index in files, if it has a line.
	uint32_t extra_lines;	// How many of the next lines have no run of their own, so that this may be their code.
	uint32_t extra_il;	// It may be the code of any IL offset up to this much higher. No row holds this.
};

// A zeroed struct is an empty map.
struct line_map {
	struct line_run *runs; // By native offset.
	size_t count, capacity;
	char **files; // Paths as the compiler saw them, in valid UTF-8.
	size_t file_count;
};

// For runs as a compiler gave them, in the order of their native offsets and with its marks in place of some IL
// offsets. A prolog then counts for the code that it leads to; an epilog for the code before it. Code without an IL
// offset does so only if the method is unoptimised, and only up to an epilog: otherwise it may have been moved there.
void line_map_resolve(struct line_map *map, bool is_optimised);
// Replaces the map with what an IL-to-native map in the runtime's events says, resolved. `offsets` has that many 32-bit
// IL offsets, then as many native ones.
void line_map_from_offsets(struct line_map *map, const uint8_t *offsets, size_t count, bool is_optimised);
// Returns the index of the path in files, to which it is added if need be.
uint32_t line_map_add_file(struct line_map *map, const char *path);
// NULL if the map says nothing of that place.
const struct line_run *line_map_find(const struct line_map *map, uint64_t native_offset);
void line_map_free(struct line_map *map);
