#include "record/events/own_events.h"

const struct event_schema own_recording_began = { OWN_EVENT(OWN_RECORDING_BEGAN, "RecordingBegan") };
const struct event_schema own_recording_ended = { OWN_EVENT(OWN_RECORDING_ENDED, "RecordingEnded") };

static const struct field lost_fields[] = {
	{ "Count", FIELD_U64, 0 },
	{ "Source", FIELD_UTF16Z, 0 },
	{ "Where", FIELD_UTF16Z, 0 },
};
const struct event_schema own_lost = { OWN_EVENT(OWN_LOST, "Lost"), FIELDS(lost_fields) };
