#include "events/native_lines.h"

#include "base/text.h"
#include "events/own_events.h"

#define FULL_SIZE 24000
#define MAX_SIZE 56000 // With one more place and the build id, a payload stays below 64 KB.
#define MAX_TEXT_SIZE 4000
#define MAX_BUILD_ID_SIZE 256

static const struct field fields[] = {
	{ "BuildID", FIELD_ARRAY, 0 }, { "", FIELD_UTF8_UNIT, 0 },	{ "Texts", FIELD_ARRAY, 0 },
	{ "", FIELD_UTF8_UNIT, 0 },    { "Addresses", FIELD_ARRAY, 0 }, { "", FIELD_U8, 0 },
};
const struct event_schema own_native_lines = { OWN_EVENT(OWN_NATIVE_LINES, "NativeLines"), FIELDS(fields) };

static void put_text(struct native_lines_row *row, const char *text)
{
	uintptr_t reference = text ? (uintptr_t)map_get(&row->offsets, (uintptr_t)text) : 0;
	if (text && !reference) {
		reference = row->texts.size + 1;
		map_put(&row->offsets, (uintptr_t)text, (void *)reference);
		text_put_valid(&row->texts, text, MAX_TEXT_SIZE);
		buffer_u8(&row->texts, 0);
	}
	buffer_varint(&row->addresses, reference);
}

bool native_lines_add(struct native_lines_row *row, const struct native_address *address)
{
	buffer_varint(&row->addresses, address->address);
	size_t count_at = row->addresses.size, count = 0;
	buffer_u8(&row->addresses, 0);
	// Without its innermost places, the rest is still true.
	for (; count < address->count && row->texts.size + row->addresses.size < MAX_SIZE; count++) {
		put_text(row, address->places[count].inlined);
		put_text(row, address->places[count].file);
		buffer_varint(&row->addresses, address->places[count].line);
	}
	row->addresses.data[count_at] = count;
	return row->texts.size + row->addresses.size >= FULL_SIZE;
}

static void put_array(struct buffer *out, const void *bytes, size_t size)
{
	buffer_u16(out, size);
	buffer_put(out, bytes, size);
}

void native_lines_put(struct buffer *out, const char *build_id, struct native_lines_row *row)
{
	put_array(out, build_id, strnlen(build_id, MAX_BUILD_ID_SIZE));
	put_array(out, row->texts.data, row->texts.size);
	put_array(out, row->addresses.data, row->addresses.size);
	buffer_free(&row->texts);
	buffer_free(&row->addresses);
	map_free(&row->offsets);
}

struct native_lines_cursor native_lines_over(struct cursor payload)
{
	struct native_lines_cursor row;
	row.build_id = cursor_split(&payload, cursor_u16(&payload));
	row.texts = cursor_split(&payload, cursor_u16(&payload));
	row.addresses = cursor_split(&payload, cursor_u16(&payload));
	row.addresses.overrun |= payload.overrun;
	return row;
}

static const char *take_text(struct native_lines_cursor *row)
{
	uint64_t reference = cursor_varint(&row->addresses);
	if (!reference)
		return NULL;
	struct cursor at = cursor_at(row->texts, reference - 1);
	const char *text = cursor_string(&at);
	row->addresses.overrun |= at.overrun;
	return text;
}

bool native_lines_next(struct native_lines_cursor *row, struct native_address *ret)
{
	struct cursor *c = &row->addresses;
	ret->address = cursor_varint(c);
	ret->count = cursor_u8(c);
	c->overrun |= ret->count > NATIVE_LINES_MAX_PLACES;
	for (size_t i = 0; i < ret->count && !c->overrun; i++) {
		struct native_place *place = &ret->places[i];
		place->inlined = take_text(row);
		place->file = take_text(row) ?: "";
		place->line = cursor_varint(c);
		c->overrun |= !place->inlined != !i; // Only the outermost is not inlined.
	}
	return !c->overrun;
}
