#include "events/line_map.h"

#include "base/alloc.h"
#include "base/sorted.h"
#include "nettrace-format/schema.h"

// In place of an IL offset, like IL_OFFSET_NONE.
#define IL_PROLOG UINT32_C(0xfffffffe)
#define IL_EPILOG UINT32_C(0xfffffffd)
#define IL_FIRST_SPECIAL IL_EPILOG
// The runtime cuts a longer map, so the code after an entry may be that of one which is missing.
#define RUNTIME_MAX_ENTRIES 7000

// Of the entries at one place, only the last has any code. The order of the runtime's list does not tell which that is.
static int compare_runs(const void *left, const void *right)
{
	const struct line_run *a = left, *b = right;
	if (a->native_offset != b->native_offset)
		return a->native_offset < b->native_offset ? -1 : 1;
	return ((int32_t)a->il_offset > (int32_t)b->il_offset) - ((int32_t)a->il_offset < (int32_t)b->il_offset);
}

void line_map_resolve(struct line_map *map, bool is_optimised)
{
	struct line_run *runs = map->runs;
	uint32_t next = IL_OFFSET_NONE, previous = 0;
	for (size_t i = map->count; i--;) {
		if (runs[i].il_offset < IL_FIRST_SPECIAL)
			next = runs[i].il_offset;
		else if (runs[i].il_offset == IL_PROLOG && runs[i].native_offset) // That of an exception handler.
			runs[i].il_offset = next;
	}
	size_t kept = 0;
	uint32_t epilog_offset = 0;
	bool is_in_epilog = false;
	for (size_t i = 0; i < map->count; i++) {
		bool is_empty = i + 1 < map->count && runs[i + 1].native_offset == runs[i].native_offset;
		bool is_unknown = runs[i].il_offset == IL_OFFSET_NONE && (is_optimised || is_in_epilog);
		if (runs[i].il_offset == IL_EPILOG)
			epilog_offset = runs[i].native_offset;
		is_in_epilog = epilog_offset && runs[i].native_offset == epilog_offset;
		if (runs[i].il_offset >= IL_FIRST_SPECIAL && (!is_unknown || is_empty))
			runs[i].il_offset = previous;
		previous = runs[i].il_offset;
		if (!is_empty && (!kept || runs[kept - 1].il_offset != previous))
			runs[kept++] = runs[i];
	}
	if ((map->count = kept))
		runs[0].native_offset = 0;
}

void line_map_from_offsets(struct line_map *map, const uint8_t *offsets, size_t count, bool is_optimised)
{
	line_map_free(map);
	if (!count || count == RUNTIME_MAX_ENTRIES)
		return;
	struct cursor il = cursor_over(offsets, count * IL_MAP_ENTRY_SIZE), native = cursor_at(il, il.left / 2);
	map->runs = xcalloc(map->count = map->capacity = count, sizeof(*map->runs));
	for (size_t i = 0; i < count; i++)
		map->runs[i] = (struct line_run){ .native_offset = cursor_u32(&native), .il_offset = cursor_u32(&il) };
	qsort(map->runs, count, sizeof(*map->runs), compare_runs);
	line_map_resolve(map, is_optimised);
}

uint32_t line_map_add_file(struct line_map *map, const char *path)
{
	for (size_t i = 0; i < map->file_count; i++)
		if (strcmp(map->files[i], path) == 0)
			return i;
	map->files = xreallocarray(map->files, map->file_count + 1, sizeof(*map->files));
	map->files[map->file_count] = xstrdup(path);
	return map->file_count++;
}

const struct line_run *line_map_find(const struct line_map *map, uint64_t native_offset)
{
	size_t count = COUNT_UP_TO(map->runs, map->count, native_offset, native_offset);
	return count && map->runs[count - 1].il_offset != IL_OFFSET_NONE ? &map->runs[count - 1] : NULL;
}

void line_map_free(struct line_map *map)
{
	for (size_t i = 0; i < map->file_count; i++)
		free(map->files[i]);
	free(map->files);
	free(map->runs);
	*map = (struct line_map){ 0 };
}
