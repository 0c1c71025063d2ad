#include "events/switched_on.h"

#include "base/text.h"
#include "events/own_events.h"

static const struct field switched_on_fields[] = {
	{ "Kind", FIELD_UTF16Z, 0 },
	{ "Name", FIELD_UTF16Z, 0 },
	{ "Keywords", FIELD_U64, 0 },
	{ "Level", FIELD_U32, 0 },
};
const struct event_schema own_switched_on = { OWN_EVENT(OWN_SWITCHED_ON, "SwitchedOn"), FIELDS(switched_on_fields) };

static const struct field runtime_fields[] = { { "Version", FIELD_U32, 0 }, { "EventSources", FIELD_U32, 0 } };
const struct event_schema own_runtime = { OWN_EVENT(OWN_RUNTIME, "Runtime"), FIELDS(runtime_fields) };

const struct event_schema own_attached = { OWN_EVENT(OWN_ATTACHED, "Attached") };

static const struct field sampling_fields[] = { { "Profile", FIELD_UTF16Z, 0 }, { "Paused", FIELD_U32, 0 } };
const struct event_schema own_sampling = { OWN_EVENT(OWN_SAMPLING, "Sampling"), FIELDS(sampling_fields) };

void switched_on_put(struct buffer *payload, const struct switched_on *item)
{
	text_to_utf16z(payload, item->kind);
	text_to_utf16z(payload, item->name);
	buffer_u64(payload, item->keywords);
	buffer_u32(payload, item->level);
}

void reached_runtime_put(struct buffer *payload, const struct reached_runtime *runtime)
{
	buffer_u32(payload, runtime->version);
	buffer_u32(payload, runtime->has_event_sources);
}
