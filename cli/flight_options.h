// The texts of --trigger and --ring.
#pragma once
#include "base/error.h"
#include "record/flight/flight.h"

// "gc-pause>200ms", "exception[:TYPE]", "activity>2s", "call>50ms", "cpu>90%", "event:PROVIDER/NAME", "exit" or "oom".
MUST_CHECK int parse_trigger(const char *text, struct trigger *ret, struct error *err);
// A time or a size.
MUST_CHECK int parse_ring(const char *value, struct flight_settings *flight, struct error *err);
