#include "process/il_maps.h"

#include <string.h>

#include "base/alloc.h"
#include "base/memory_budget.h"

#define MAX_AWAITING 4096 // Some methods never get a map.
#define MAX_UNJUDGED 200000

static size_t size_of(uint16_t count)
{
	return sizeof(struct il_map) + (size_t)count * IL_MAP_ENTRY_SIZE;
}

static struct il_map *il_map_create(const uint8_t *offsets, uint16_t count)
{
	struct il_map *map = xmalloc(size_of(count));
	map->count = count;
	memcpy(map->offsets, offsets, (size_t)count * IL_MAP_ENTRY_SIZE);
	return map;
}

// A self-contained application has the framework in its own folder.
static bool is_framework(const char *path)
{
	static const char prefix[] = "System.";
	return strstr(path, "/shared/Microsoft.") || strncmp(basename(path), prefix, strlen(prefix)) == 0;
}

// The PDB need not lie beside the assembly: an image often lacks it, while whoever reads the trace has it.
static bool may_be_wanted(const struct symbol *method)
{
	const struct assembly *assembly = method->assembly;
	return method->token && (!assembly->path || (assembly->pdb_path && !is_framework(assembly->path)));
}

// Takes over the map.
static void attach(struct il_maps *maps, struct symbol *method, struct il_map *map)
{
	if (method->stale || method->il_map || !may_be_wanted(method) ||
	    !memory_share_holds(MEMORY_IL_MAPS, maps->bytes)) {
		free(map);
		return;
	}
	method->il_map = map;
	maps->bytes += size_of(map->count);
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
	if (may_be_wanted(method))
		symbol_unref(map_put(&maps->awaiting, method->method_id, symbol_ref(method)));
}

void il_maps_add_after_load(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count)
{
	struct symbol *method = map_remove(&maps->awaiting, method_id);
	if (method)
		attach(maps, method, il_map_create(offsets, count));
	symbol_unref(method);
}

void il_maps_add_before_listing(struct il_maps *maps, uint64_t method_id, const uint8_t *offsets, uint16_t count)
{
	free(maps->early);
	maps->early = il_map_create(offsets, count);
	maps->early_method_id = method_id;
}

void il_maps_see_listed(struct il_maps *maps, struct symbol *method)
{
	if (!maps->early || maps->early_method_id != method->method_id)
		return;
	attach(maps, method, TAKE(maps->early));
	if (method->il_map && !method->assembly->path && maps->unjudged_count < MAX_UNJUDGED)
		*ARRAY_PUSH(maps->unjudged, maps->unjudged_count, maps->unjudged_capacity) = symbol_ref(method);
}

void il_maps_release(struct il_maps *maps, const struct symbol *method)
{
	if (method->il_map && !method->stale)
		maps->bytes -= size_of(method->il_map->count);
}

void il_maps_drop_unwanted(struct il_maps *maps)
{
	for (size_t i = 0; i < maps->unjudged_count; i++) {
		struct symbol *method = maps->unjudged[i];
		if (!may_be_wanted(method)) {
			il_maps_release(maps, method);
			free(TAKE(method->il_map));
		}
		symbol_unref(method);
	}
	free(TAKE(maps->unjudged));
	maps->unjudged_count = maps->unjudged_capacity = 0;
}

void il_maps_free(struct il_maps *maps)
{
	il_maps_drop_unwanted(maps);
	forget_awaiting(maps);
	free(maps->early);
	*maps = (struct il_maps){ 0 };
}
