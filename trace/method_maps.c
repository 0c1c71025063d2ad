#include "trace/method_maps.h"

#include "events/method_events.h"

void method_map_release(struct method_map *map)
{
	if (!map || map->sharer_count--)
		return;
	line_map_free(&map->map);
	free(map);
}

static void free_maps(struct map *maps)
{
	struct method_map *map;
	MAP_FOR_EACH(map, maps)
		method_map_release(map);
	map_free(maps);
}

void method_maps_free(struct method_maps *maps)
{
	free_maps(&maps->by_start);
	free_maps(&maps->by_method);
	free_maps(&maps->early_maps);
	map_free(&maps->loaded_methods);
	struct recorded_pdb *pdb;
	MAP_FOR_EACH(pdb, &maps->pdbs)
		free(pdb);
	map_free(&maps->pdbs);
}

// Most questions need no lines, so the payload is only copied here.
static struct method_map *keep_payload(struct cursor payload, bool is_own)
{
	struct method_map *map = xmalloc(sizeof(*map) + payload.left);
	*map = (struct method_map){ .is_own = is_own, .size = payload.left };
	memcpy(map->payload, payload.pos, payload.left);
	return map;
}

void method_maps_learn_method(struct method_maps *maps, const struct trace_method *method,
			      const struct trace_event *event)
{
	struct method_map *map = map_remove(&maps->early_maps, method->id);
	if (map && strcmp(event->type->provider, PROVIDER_RUNDOWN) == 0)
		method_map_release(map_put(&maps->by_method, (uintptr_t)method, map));
	else
		method_map_release(map);
	if (event->type->role == ROLE_METHOD_LOAD)
		map_put(&maps->loaded_methods, method->id, (void *)method);
}

// A second map for one row is another part of a long one, or its own row was lost. Neither can then be trusted.
static void put_once(struct map *maps, uint64_t key, struct cursor payload)
{
	struct method_map *first = map_get(maps, key);
	if (!first)
		map_put(maps, key, keep_payload(payload, false));
	else if (first->size != payload.left || memcmp(first->payload, payload.pos, payload.left) != 0)
		first->size = 0;
}

static void learn_il_map(struct method_maps *maps, const struct trace_event *event)
{
	struct dotnet_il_map parsed;
	if (il_map_event_parse(event->payload, &parsed) < 0)
		return;
	const struct trace_method *method = map_get(&maps->loaded_methods, parsed.method_id);
	if (event->description->schema.id == RUNDOWN_IL_MAP)
		put_once(&maps->early_maps, parsed.method_id, event->payload);
	else if (method)
		put_once(&maps->by_method, (uintptr_t)method, event->payload);
}

static void learn_pdb(struct method_maps *maps, struct cursor payload)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct assembly_lines row;
	if (assembly_lines_parse(payload, &text, &row) < 0)
		return;
	const char *remedy = !*row.detail		  ? ""
			     : row.state == PDB_NOT_BUILT ? "; DebugType=portable makes one"
							  : "; --symbols can give the PDB of this build";
	struct recorded_pdb *pdb =
		xmalloc(sizeof(*pdb) + strlen(row.detail) + strlen(remedy) + strlen(row.checksum) + 2);
	char *detail = (char *)(pdb + 1), *checksum = stpcpy(stpcpy(detail, row.detail), remedy) + 1;
	stpcpy(checksum, row.checksum);
	*pdb = (struct recorded_pdb){ row.state, detail, checksum };
	free(map_put(&maps->pdbs, row.module_id, pdb));
}

void method_maps_learn(struct method_maps *maps, const struct trace_event *event)
{
	struct cursor start = event->payload;
	if (event->type->role == ROLE_METHOD_LINES)
		method_map_release(map_put(&maps->by_start, cursor_u64(&start), keep_payload(event->payload, true)));
	else if (event->type->role == ROLE_IL_MAP)
		learn_il_map(maps, event);
	else if (event->type->role == ROLE_ASSEMBLY_LINES)
		learn_pdb(maps, event->payload);
}

struct method_map *method_maps_find(const struct method_maps *maps, const struct trace_method *method)
{
	return map_get(&maps->by_start, method->start) ?: map_get(&maps->by_method, (uintptr_t)method);
}

void method_map_parse(struct method_map *map, const struct trace_method *method)
{
	if (map->is_parsed)
		return;
	map->is_parsed = true;
	struct cursor payload = cursor_over(map->payload, map->size);
	struct method_lines own;
	struct dotnet_il_map il_map;
	if (map->is_own && method_lines_parse(payload, &own) == 0) {
		map->token = own.token;
		map->map = own.map;
	} else if (!map->is_own && il_map_event_parse(payload, &il_map) == 0) {
		map->token = method->token;
		line_map_from_offsets(&map->map, il_map.offsets, il_map.count, method->is_optimised);
		// Then it is the map of another version of the method's code.
		if (map->map.count && map->map.runs[map->map.count - 1].native_offset > method->size)
			line_map_free(&map->map);
	}
}
