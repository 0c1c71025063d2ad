#include "record/sinks/own_events.h"

// With 0x5 in the high half of byte 7, as a hashed name has it, dotnet-trace would give these events CPU time.
#define OWN_EVENT(event_id, event_name)                                                                   \
	.provider = PROVIDER_OWN, .name = (event_name), .id = (event_id), .level = 4, .has_opcode = true, \
	.has_guid = true,                                                                                 \
	.guid = { 0x6d, 0x1f, 0x7c, 0x2e, 0x93, 0xb4, 0x0a, 0x4c, 0x9e, 0x58, 0x31, 0xd7, 0x62, 0xa0, 0xc5, 0x4b }
#define FIELDS(array) .fields = (array), .field_count = ARRAY_SIZE(array)

const struct event_schema own_recording_began = { OWN_EVENT(1, "RecordingBegan") };
const struct event_schema own_recording_ended = { OWN_EVENT(2, "RecordingEnded") };

static const struct field lost_fields[] = {
	{ "Count", FIELD_U64, 0 },
	{ "Source", FIELD_UTF16Z, 0 },
	{ "Where", FIELD_UTF16Z, 0 },
};
const struct event_schema own_lost = { OWN_EVENT(3, "Lost"), FIELDS(lost_fields) };
