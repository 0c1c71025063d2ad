// Gives the jitted methods of one process their IL-to-native maps, through which readers find source lines in a PDB.
//
// The runtime tells a map in an event of its own that names only the method: right after a load, and right before the
// method in a rundown. Only an application's own methods keep theirs. A zeroed struct is ready for use.
#pragma once
#include "base/map.h"
#include "process/symbol.h"

struct il_maps {
	struct map awaiting;  // Loaded methods whose map is still to come, by method id.
	struct il_map *early; // The map of the method that a rundown lists next.
	uint64_t early_method_id;
	struct symbol **unjudged; // They have a map, and it is not known yet whose assembly theirs is.
	size_t unjudged_count, unjudged_capacity;
	size_t bytes;
};

// offsets is as in struct il_map.
void il_maps_add_after_load(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count);
void il_maps_add_before_listing(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count);
void il_maps_see_loaded(struct il_maps *maps, struct symbol *method);
void il_maps_see_listed(struct il_maps *maps, struct symbol *method);
// A rundown lists the modules last. Call this when it is over.
void il_maps_drop_unwanted(struct il_maps *maps);
// The method's code is gone. Its map lasts as long as the symbol, but no longer counts against the limit.
void il_maps_release(struct il_maps *maps, const struct symbol *method);
void il_maps_free(struct il_maps *maps);
