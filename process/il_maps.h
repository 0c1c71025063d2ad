// Gives the jitted methods of one process their IL-to-native maps, through which source lines are found in a PDB.
//
// The runtime tells a map in an event of its own that names only the method: right after a load, and right before the
// method in a rundown. A zeroed struct is ready for use.
#pragma once
#include "base/buffer.h"
#include "base/map.h"
#include "process/symbol.h"

struct il_maps {
	struct map awaiting; // Loaded methods whose map is still to come, by method id.
	struct buffer early; // The offsets of the method that a rundown lists next.
	uint64_t early_method_id;
	size_t bytes;
};

// offsets is as for line_map_from_offsets. Returns the method that got the map, borrowed, or NULL.
struct symbol *il_maps_add_after_load(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count);
void il_maps_add_before_listing(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count);
void il_maps_see_loaded(struct il_maps *maps, struct symbol *method);
void il_maps_see_listed(struct il_maps *maps, struct symbol *method);
// The method's code is gone. Its map lasts as long as the symbol, but no longer counts against the limit.
void il_maps_release(struct il_maps *maps, const struct symbol *method);
void il_maps_free(struct il_maps *maps);
