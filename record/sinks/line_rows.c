// TraceEvent does not look an address up in a map as it is. It interpolates towards the next entry if that has a higher
// IL offset, and otherwise gives the entry's own; and it subtracts one from the result, unless the address lies between
// two entries whose offsets do not rise. So a run at IL offset N is written as two entries of N + 1, on its first byte
// and its last. TraceEvent makes N of those two bytes and N + 1 of the rest, which is the same statement. A statement
// whose IL is one byte gets an entry on each byte instead.
//
// Without a PDB, N may also be the last byte of a statement, such as a `throw`. If that makes a call, the call ends the
// run or is followed by one byte. So the last but one gets an entry too.
#include "record/sinks/line_rows.h"

#include "base/compare.h"
#include "events/await_site.h"
#include "events/line_events.h"
#include "nettrace-writer/universal.h"

#define MAX_ENTRIES 7000       // A payload holds no more.
#define THROW_BLOCK_MAX_SIZE 8 // A call and a trap.
#define EMPTY_HANDLER_MAX_SIZE 64

struct entries {
	struct buffer il_offsets, native_offsets;
};

static void entries_free(struct entries *entries)
{
	buffer_free(&entries->il_offsets);
	buffer_free(&entries->native_offsets);
}

// False if the map does not cover the method, or takes too many entries.
static bool make_entries(const struct line_map *map, uint32_t size, struct entries *entries)
{
	CLEANUP(freep) uint32_t *sorted = xcalloc(map->count, sizeof(*sorted));
	for (size_t i = 0; i < map->count; i++)
		sorted[i] = map->runs[i].il_offset;
	qsort(sorted, map->count, sizeof(*sorted), compare_u32);
	uint32_t tail = map->file_count ? 1 : 2;
	for (size_t i = 0; i < map->count && map->runs[i].native_offset < size; i++) {
		uint32_t first = map->runs[i].native_offset, written = map->runs[i].il_offset + 1;
		uint32_t last = (i + 1 < map->count ? MIN(map->runs[i + 1].native_offset, size) : size) - 1;
		// TraceEvent cannot be told that a part has no line. The block that throws for several range checks, or
		// an empty handler at the end, is not worth all the method's lines.
		uint32_t negligible_size = i + 1 < map->count ? THROW_BLOCK_MAX_SIZE : EMPTY_HANDLER_MAX_SIZE;
		if (map->runs[i].il_offset == IL_OFFSET_NONE && i && last - first < negligible_size)
			continue;
		if (map->runs[i].il_offset == IL_OFFSET_NONE)
			return false;
		bool is_one_byte = bsearch(&written, sorted, map->count, sizeof(*sorted), compare_u32);
		for (uint64_t at = first; at <= last; at++) {
			buffer_u32(&entries->il_offsets, written);
			buffer_u32(&entries->native_offsets, at);
			if (!is_one_byte && at + tail < last)
				at = last - tail;
			if (entries->il_offsets.size > MAX_ENTRIES * sizeof(uint32_t))
				return false;
		}
	}
	return entries->il_offsets.size;
}

uint32_t line_rows_put_il_map(struct rows *rows, const struct symbol *method, uint64_t start)
{
	if (!method->il_map || !method->il_map->start_count)
		return 0;
	CLEANUP(line_map_free) struct line_map map = { 0 };
	CLEANUP(entries_free) struct entries entries = { 0 };
	il_map_unpack(method->il_map, &map);
	if (!make_entries(&map, method->range.end - method->range.start, &entries))
		return 0;
	buffer_put(&entries.il_offsets, entries.native_offsets.data, entries.native_offsets.size);
	rundown_put_il_map(&rows->payload, start, entries.il_offsets.data, entries.il_offsets.size / IL_MAP_ENTRY_SIZE);
	rows_put(rows, &rundown_il_map_schema, 0);
	return method->token;
}

void line_rows_put_method(struct rows *rows, const struct symbol *method, uint64_t start)
{
	if (!method->il_map || !method->assembly->pdb_path)
		return;
	method_lines_put(&rows->payload, start, method->token, il_map_packed(method->il_map));
	rows_put(rows, &own_method_lines, 0);
	if (!method->await_sites)
		return;
	for (struct cursor sites = cursor_over(method->await_sites->data, method->await_sites->size); sites.left;) {
		struct cursor site = cursor_split(&sites, cursor_u16(&sites));
		buffer_put(&rows->payload, site.pos, site.left);
		rows_put(rows, &own_await_site, 0);
	}
}

void line_rows_put_assembly(struct rows *rows, const struct assembly *assembly)
{
	assembly_lines_put(&rows->payload, &(struct assembly_lines){ assembly->id, assembly->pdb_state,
								     assembly->pdb_detail, assembly->pdb_checksum });
	rows_put(rows, &own_assembly_lines, 0);
}

size_t line_rows_most_size(const struct symbol *method)
{
	const struct il_map *map = method->il_map;
	size_t entry_count = map && map->start_count ? MIN(method->range.end - method->range.start, MAX_ENTRIES) : 0;
	// The fixed part of an await's row is smaller than its payload.
	size_t awaits_size = method->await_sites ? 2 * method->await_sites->size : 0;
	return (map ? map->size : 0) + entry_count * IL_MAP_ENTRY_SIZE + awaits_size;
}
