#include "events/heap_events.h"

#include "events/own_events.h"

static const struct field static_fields[] = { { "Address", FIELD_U64, 0 }, { "TypeName", FIELD_UTF16Z, 0 } };
const struct event_schema own_static_field = { OWN_EVENT(OWN_STATIC_FIELD, "StaticField"), FIELDS(static_fields) };

struct cursor static_roots_of(struct cursor payload)
{
	return cursor_at(payload, sizeof(uint32_t) + sizeof(uint64_t) + sizeof(uint16_t));
}

bool static_roots_next(struct cursor *entries, struct static_root *ret)
{
	ret->address = cursor_u64(entries);
	ret->object = cursor_u64(entries);
	ret->type_id = cursor_u64(entries);
	cursor_skip(entries, sizeof(uint32_t)); // Flags.
	ret->name = cursor_utf16z(entries);
	return !entries->overrun;
}

struct cursor bulk_types_of(struct cursor payload)
{
	return cursor_at(payload, sizeof(uint32_t) + sizeof(uint16_t));
}

bool bulk_types_next(struct cursor *entries, uint64_t *ret_id, struct cursor *ret_name)
{
	*ret_id = cursor_u64(entries);
	cursor_skip(entries, 17); // Module, token, flags and element type.
	*ret_name = cursor_utf16z(entries);
	cursor_take(entries, cursor_u32(entries), sizeof(uint64_t));
	return !entries->overrun;
}
