#include "events/native_blocks.h"

#include "events/own_events.h"

static const struct field alloc_fields[] = {
	{ "Id", FIELD_U64, 0 },	   { "Size", FIELD_U64, 0 },	  { "Weight", FIELD_U64, 0 },
	{ "AgeNs", FIELD_U64, 0 }, { "IsMapping", FIELD_U32, 0 },
};
const struct event_schema own_native_alloc = { OWN_EVENT(OWN_NATIVE_ALLOC, NATIVE_ALLOC_EVENT), FIELDS(alloc_fields) };

static const struct field free_fields[] = { { "Id", FIELD_U64, 0 }, { "Size", FIELD_U64, 0 } };
const struct event_schema own_native_free = { OWN_EVENT(OWN_NATIVE_FREE, NATIVE_FREE_EVENT), FIELDS(free_fields) };

void native_alloc_event_put(struct buffer *payload, const struct native_alloc_event *event)
{
	buffer_u64(payload, event->id);
	buffer_u64(payload, event->size);
	buffer_u64(payload, event->weight);
	buffer_u64(payload, event->age_ns);
	buffer_u32(payload, event->is_mapping);
}

void native_free_event_put(struct buffer *payload, const struct native_free_event *event)
{
	buffer_u64(payload, event->id);
	buffer_u64(payload, event->size);
}

struct native_alloc_event native_alloc_event_read(struct cursor payload)
{
	struct native_alloc_event event = { .id = cursor_u64(&payload) };
	event.size = cursor_u64(&payload);
	event.weight = cursor_u64(&payload);
	event.age_ns = cursor_u64(&payload);
	event.is_mapping = cursor_u32(&payload);
	return payload.overrun ? (struct native_alloc_event){ 0 } : event;
}

struct native_free_event native_free_event_read(struct cursor payload)
{
	uint64_t id = cursor_u64(&payload);
	return (struct native_free_event){ id, cursor_u64(&payload) };
}
