#include "process/il_map.h"

#include "base/memory_budget.h"
#include "events/line_events.h"

#define MAX_CODE_BYTES (2 << 20)

static size_t lines_bytes, code_bytes;

static size_t size_of(const struct il_map *map)
{
	return sizeof(*map) + map->start_count * sizeof(*map->starts) + map->size;
}

struct il_map *il_map_create(const struct line_map *map, bool is_for_other_readers)
{
	if (!map->count)
		return NULL;
	CLEANUP(buffer_free) struct buffer packed = { 0 };
	line_map_put(&packed, map);
	struct il_map head = { .size = packed.size,
			       .start_count = is_for_other_readers ? map->count : 0,
			       .has_lines = map->file_count };
	struct il_map *created = xmalloc(size_of(&head));
	*created = head;
	for (size_t i = 0; i < head.start_count; i++)
		created->starts[i] = map->runs[i].native_offset;
	for (size_t i = 0; i < map->count; i++) {
		created->has_unmapped_code |= map->runs[i].il_offset == IL_OFFSET_NONE;
		if (map->runs[i].extra_il) {
			created->extra_il = created->extra_il ?: xcalloc(map->count, sizeof(*created->extra_il));
			created->extra_il[i] = map->runs[i].extra_il;
		}
	}
	memcpy(created->starts + head.start_count, packed.data, packed.size);
	lines_bytes += head.has_lines ? size_of(&head) : 0;
	return created;
}

void il_map_replace(struct il_map **map, const struct line_map *runs, bool is_for_other_readers)
{
	struct il_map *old = *map;
	*map = il_map_create(runs, is_for_other_readers);
	(*map)->charge = old->charge;
	il_map_destroy(old);
}

void il_map_destroy(struct il_map *map)
{
	if (!map)
		return;
	if (map->has_lines)
		lines_bytes -= size_of(map);
	code_bytes -= map->code_size;
	free(map->code);
	free(map->extra_il);
	free(map);
}

size_t il_map_lines_bytes(void)
{
	return lines_bytes;
}

bool il_maps_have_room_for_code(void)
{
	return code_bytes < MAX_CODE_BYTES && !memory_share_is_cut(MEMORY_IL_MAPS);
}

void il_map_keep_code(struct il_map *map, uint8_t *code, size_t size)
{
	map->code = code;
	map->code_size = size;
	code_bytes += size;
}

void il_map_unpack(const struct il_map *map, struct line_map *ret)
{
	(void)!line_map_parse(il_map_packed(map), ret);
	for (size_t i = 0; map->extra_il && i < ret->count; i++)
		ret->runs[i].extra_il = ret->runs[i].il_offset == IL_OFFSET_NONE ? 0 : map->extra_il[i];
}
