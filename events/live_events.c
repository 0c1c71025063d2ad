#include "events/live_events.h"

#include "events/own_events.h"

static const struct field object_fields[] = {
	{ "Id", FIELD_U32, 0 },		  { "AgeNs", FIELD_U64, 0 },	       { "ObjectSize", FIELD_U64, 0 },
	{ "Bytes", FIELD_U64, 0 },	  { "FirstCollection", FIELD_U32, 0 }, { "IsTick", FIELD_BOOL32, 0 },
	{ "SiteExamined", FIELD_U32, 0 }, { "SiteSurvived", FIELD_U32, 0 },    { "TypeName", FIELD_UTF16Z, 0 },
};
const struct event_schema own_live_object = { OWN_EVENT(OWN_LIVE_OBJECT, "LiveObject"), FIELDS(object_fields) };

static const struct field check_fields[] = {
	{ "Sequence", FIELD_U32, 0 },	{ "Collection", FIELD_U32, 0 }, { "SinceFullNs", FIELD_U64, 0 },
	{ "FreedIds", FIELD_ARRAY, 0 }, { "", FIELD_U32, 0 },
};
const struct event_schema own_live_check = { OWN_EVENT(OWN_LIVE_CHECK, "LiveCheck"), FIELDS(check_fields) };

void live_object_event_put(struct buffer *out, const struct live_object_event *object)
{
	buffer_u32(out, object->id);
	buffer_u64(out, object->age_ns);
	buffer_u64(out, object->size);
	buffer_u64(out, object->bytes);
	buffer_u32(out, object->first_collection);
	buffer_u32(out, object->is_tick);
	buffer_u32(out, object->examined_count);
	buffer_u32(out, object->survived_count);
	buffer_put(out, object->type_name.pos, object->type_name.left);
	buffer_u16(out, 0);
}

void live_check_event_put(struct buffer *out, const struct live_check_event *check)
{
	buffer_u32(out, check->sequence);
	buffer_u32(out, check->collection);
	buffer_u64(out, check->since_full_ns);
	buffer_u16(out, check->freed_ids.left / sizeof(uint32_t));
	buffer_put(out, check->freed_ids.pos, check->freed_ids.left);
}

bool live_object_event_parse(struct cursor payload, struct live_object_event *ret)
{
	ret->id = cursor_u32(&payload);
	ret->age_ns = cursor_u64(&payload);
	ret->size = cursor_u64(&payload);
	ret->bytes = cursor_u64(&payload);
	ret->first_collection = cursor_u32(&payload);
	ret->is_tick = cursor_u32(&payload);
	ret->examined_count = cursor_u32(&payload);
	ret->survived_count = cursor_u32(&payload);
	ret->type_name = cursor_utf16z(&payload);
	return !payload.overrun;
}

bool live_check_event_parse(struct cursor payload, struct live_check_event *ret)
{
	ret->sequence = cursor_u32(&payload);
	ret->collection = cursor_u32(&payload);
	ret->since_full_ns = cursor_u64(&payload);
	size_t count = cursor_u16(&payload);
	ret->freed_ids = cursor_split(&payload, count * sizeof(uint32_t));
	return !payload.overrun;
}
