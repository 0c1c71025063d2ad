// The text of --trigger.
#pragma once
#include "base/error.h"
#include "record/flight/trigger.h"

// "gc-pause>200ms", "exception[:TYPE]", "activity>2s", "cpu>90%", "event:PROVIDER/NAME", "exit" or "oom".
MUST_CHECK int parse_trigger(const char *text, struct trigger *ret, struct error *err);
