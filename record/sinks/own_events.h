// The events of the recorder's own provider. Their names and fields are a contract with users.
#pragma once
#include "nettrace-format/schema.h"

#define PROVIDER_OWN "RecTrace"

// Neither has a payload. A trace lasts from its first event to its last, so these two give it its length.
extern const struct event_schema own_recording_began;
extern const struct event_schema own_recording_ended;
// u64 Count, text Source, text Where.
extern const struct event_schema own_lost;
