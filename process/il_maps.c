#include "process/il_maps.h"

#include "base/memory_budget.h"

#define MAX_AWAITING 4096 // Some methods never get a map.

static struct il_map *pack(const uint8_t *offsets, uint16_t count)
{
	CLEANUP(line_map_free) struct line_map map = { 0 };
	line_map_from_offsets(&map, offsets, count);
	return il_map_create(&map, false);
}

// Takes over the map, which may be NULL.
static void attach(struct il_maps *maps, struct symbol *method, struct il_map *map)
{
	if (!map || method->stale || method->il_map || !method->token ||
	    !memory_share_holds(MEMORY_IL_MAPS, maps->bytes)) {
		il_map_destroy(map);
		return;
	}
	method->il_map = map;
	maps->bytes += map->charge = sizeof(*map) + map->size;
}

static void forget_awaiting(struct il_maps *maps)
{
	struct symbol *method;
	MAP_FOR_EACH(method, &maps->awaiting)
		symbol_unref(method);
	map_free(&maps->awaiting);
}

void il_maps_see_loaded(struct il_maps *maps, struct symbol *method)
{
	if (maps->awaiting.count >= MAX_AWAITING)
		forget_awaiting(maps);
	if (method->token)
		symbol_unref(map_put(&maps->awaiting, method->method_id, symbol_ref(method)));
}

void il_maps_add_after_load(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count)
{
	struct symbol *method = map_remove(&maps->awaiting, method_id);
	if (method)
		attach(maps, method, pack(offsets, count));
	symbol_unref(method);
}

void il_maps_add_before_listing(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count)
{
	il_map_destroy(maps->early);
	maps->early = pack(offsets, count);
	maps->early_method_id = method_id;
}

void il_maps_see_listed(struct il_maps *maps, struct symbol *method)
{
	if (maps->early_method_id == method->method_id)
		attach(maps, method, TAKE(maps->early));
}

void il_maps_release(struct il_maps *maps, const struct symbol *method)
{
	if (method->il_map && !method->stale)
		maps->bytes -= method->il_map->charge;
}

void il_maps_free(struct il_maps *maps)
{
	forget_awaiting(maps);
	il_map_destroy(maps->early);
	*maps = (struct il_maps){ 0 };
}
