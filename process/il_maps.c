#include "process/il_maps.h"

#include "base/memory_budget.h"
#include "nettrace-format/runtime_enumerations.h"

#define MAX_AWAITING 4096 // Some methods never get a map.

static bool attach(struct il_maps *maps, struct symbol *method, const uint8_t *offsets, size_t count)
{
	if (method->stale || method->il_map || !method->token || !memory_share_holds(MEMORY_IL_MAPS, maps->bytes))
		return false;
	CLEANUP(line_map_free) struct line_map runs = { 0 };
	line_map_from_offsets(&runs, offsets, count, method_tier_is_optimised(method->flags));
	struct il_map *map = method->il_map = il_map_create(&runs, false);
	if (map)
		maps->bytes += map->charge = sizeof(*map) + map->size;
	return map;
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

struct symbol *il_maps_add_after_load(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count)
{
	struct symbol *method = map_remove(&maps->awaiting, method_id);
	bool is_held = method && attach(maps, method, offsets, count) && method->references > 1;
	symbol_unref(method);
	return is_held ? method : NULL;
}

void il_maps_add_before_listing(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count)
{
	maps->early.size = 0;
	buffer_put(&maps->early, offsets, (size_t)count * IL_MAP_ENTRY_SIZE);
	maps->early_method_id = method_id;
}

void il_maps_see_listed(struct il_maps *maps, struct symbol *method)
{
	if (maps->early_method_id != method->method_id)
		return;
	attach(maps, method, maps->early.data, maps->early.size / IL_MAP_ENTRY_SIZE);
	maps->early.size = 0;
}

void il_maps_release(struct il_maps *maps, const struct symbol *method)
{
	if (method->il_map && !method->stale)
		maps->bytes -= method->il_map->charge;
}

void il_maps_free(struct il_maps *maps)
{
	forget_awaiting(maps);
	buffer_free(&maps->early);
	*maps = (struct il_maps){ 0 };
}
