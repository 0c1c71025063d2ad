// The IL-to-native maps of precompiled methods, from a ReadyToRun image's debug information.
#pragma once
#include "events/line_map.h"
#include "image/r2r_image.h"

// Replaces the map with that of the method that starts at this offset in the file. It is empty if there is none.
void r2r_il_map_find(const struct r2r_image *image, uint64_t start, struct line_map *map);
// The same from the section's bytes, the format's major version, and the index of the method's first function.
void r2r_il_map_parse(struct cursor section, unsigned version, uint32_t function, struct line_map *map);
