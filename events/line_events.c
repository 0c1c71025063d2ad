#include "events/line_events.h"

#include <errno.h>

#include "base/text.h"
#include "events/own_events.h"

#define MAX_RUNS_SIZE 40000 // With the paths, a payload stays below 64 KB.

static const struct field method_fields[] = {
	{ "MethodStartAddress", FIELD_U64, 0 },
	{ "MethodToken", FIELD_U32, 0 },
	{ "Files", FIELD_ARRAY, 0 },
	{ "", FIELD_UTF8_UNIT, 0 },
	{ "Runs", FIELD_ARRAY, 0 },
	{ "", FIELD_U8, 0 },
};
const struct event_schema own_method_lines = { OWN_EVENT(OWN_METHOD_LINES, "MethodLines"), FIELDS(method_fields) };

static const struct field assembly_fields[] = {
	{ "ModuleID", FIELD_U64, 0 },
	{ "Pdb", FIELD_UTF16Z, 0 },
	{ "Detail", FIELD_UTF16Z, 0 },
	{ "PdbChecksum", FIELD_UTF16Z, 0 },
};
const struct event_schema own_assembly_lines = { OWN_EVENT(OWN_ASSEMBLY_LINES, "AssemblyLines"),
						 FIELDS(assembly_fields) };

const char *pdb_state_name(enum pdb_state state)
{
	static const char *const names[PDB_STATE_COUNT] = {
		[PDB_NOT_SOUGHT] = "not-sought",   [PDB_BESIDE] = "beside",	[PDB_EMBEDDED] = "embedded",
		[PDB_BUNDLED] = "bundled",	   [PDB_MISSING] = "missing",	[PDB_NOT_BUILT] = "not-built",
		[PDB_OTHER_BUILD] = "other-build", [PDB_UNUSABLE] = "unusable",
	};
	return names[state];
}

// Zigzag: small differences of either sign are small numbers.
static void put_difference(struct buffer *out, uint32_t value, uint32_t previous)
{
	uint32_t difference = value - previous;
	buffer_varint(out, difference << 1 ^ -(difference >> 31));
}

static uint32_t take_difference(struct cursor *c, uint32_t previous)
{
	uint32_t coded = cursor_varint(c);
	return previous + (coded >> 1 ^ -(coded & 1));
}

// Fills in the 16-bit size at that offset with the size of what follows it.
static void close_array(struct buffer *out, size_t at)
{
	uint16_t size = out->size - at - sizeof(size);
	memcpy(out->data + at, &size, sizeof(size));
}

void line_map_put(struct buffer *out, const struct line_map *map)
{
	size_t at = out->size, file_count = MIN(map->file_count, LINE_MAP_MAX_FILES);
	buffer_u16(out, 0);
	for (size_t i = 0; i < file_count; i++) {
		text_put_valid(out, map->files[i], LINE_MAP_MAX_PATH_SIZE);
		buffer_u8(out, 0);
	}
	close_array(out, at);

	at = out->size;
	buffer_u16(out, 0);
	struct line_run previous = { 0 };
	for (size_t i = 0; i < map->count; i++) {
		struct line_run run = map->runs[i];
		bool is_full = out->size - at > MAX_RUNS_SIZE;
		if (is_full || run.file >= file_count)
			run.line = run.file = run.extra_lines = 0;
		buffer_varint(out, run.native_offset - previous.native_offset);
		put_difference(out, is_full ? IL_OFFSET_NONE : run.il_offset, previous.il_offset);
		if (file_count) {
			put_difference(out, run.line, previous.line);
			buffer_varint(out, run.extra_lines);
		}
		if (file_count > 1)
			buffer_varint(out, run.file);
		if (is_full)
			break;
		previous = run;
	}
	close_array(out, at);
}

int line_map_parse(struct cursor packed, struct line_map *map)
{
	line_map_free(map);
	struct cursor files = cursor_split(&packed, cursor_u16(&packed));
	struct cursor runs = cursor_split(&packed, cursor_u16(&packed));
	map->files = files.left ? xcalloc(LINE_MAP_MAX_FILES, sizeof(*map->files)) : NULL;
	while (files.left && !files.overrun && map->file_count < LINE_MAP_MAX_FILES) {
		struct buffer path = { 0 };
		text_put_valid(&path, cursor_string(&files), LINE_MAP_MAX_PATH_SIZE);
		map->files[map->file_count++] = buffer_string(&path);
	}
	struct line_run run = { 0 };
	while (runs.left && !runs.overrun) {
		uint64_t distance = cursor_varint(&runs);
		runs.overrun |= distance > UINT32_MAX - run.native_offset;
		run.native_offset += distance;
		run.il_offset = take_difference(&runs, run.il_offset);
		run.line = map->file_count ? take_difference(&runs, run.line) : 0;
		run.extra_lines = map->file_count ? cursor_varint(&runs) : 0;
		run.file = map->file_count > 1 ? cursor_varint(&runs) : 0;
		runs.overrun |= (run.line && run.file >= map->file_count) || run.extra_lines > UINT32_MAX - run.line;
		*ARRAY_PUSH(map->runs, map->count, map->capacity) = run;
	}
	if (!packed.overrun && !files.overrun && !files.left && !runs.overrun)
		return 0;
	line_map_free(map);
	return -EBADMSG;
}

void method_lines_put(struct buffer *out, uint64_t start, uint32_t token, struct cursor packed)
{
	buffer_u64(out, start);
	buffer_u32(out, token);
	buffer_put(out, packed.pos, packed.left);
}

int method_lines_parse(struct cursor payload, struct method_lines *ret)
{
	struct method_lines lines = { .start = cursor_u64(&payload) };
	lines.token = cursor_u32(&payload);
	int rc = line_map_parse(payload, &lines.map);
	if (rc == 0)
		*ret = lines;
	return rc;
}

void assembly_lines_put(struct buffer *out, const struct assembly_lines *lines)
{
	buffer_u64(out, lines->module_id);
	text_to_utf16z(out, pdb_state_name(lines->state));
	text_to_utf16z(out, lines->detail);
	text_to_utf16z(out, lines->checksum);
}

int assembly_lines_parse(struct cursor payload, struct buffer *text, struct assembly_lines *ret)
{
	uint64_t module_id = cursor_u64(&payload);
	size_t starts[3];
	text->size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		starts[i] = text->size;
		text_from_utf16(text, cursor_utf16z(&payload));
		buffer_u8(text, 0);
	}
	if (payload.overrun)
		return -EBADMSG;
	const char *texts = (const char *)text->data;
	*ret = (struct assembly_lines){ module_id, PDB_NOT_SOUGHT, texts + starts[1], texts + starts[2] };
	for (enum pdb_state state = 0; state < PDB_STATE_COUNT; state++)
		if (strcmp(texts, pdb_state_name(state)) == 0)
			ret->state = state;
	return 0;
}
