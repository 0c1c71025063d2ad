// Tells a call trigger how long each call of --calls took: at its exit, and when an exception is thrown beneath it.
#pragma once
#include "events/call_pairs.h"
#include "record/events/keyed_event.h"

// A zeroed struct has seen nothing.
struct slow_calls {
	struct call_pairs pairs;
	struct buffer function; // Of the last call that it told of.
};

// Returns the duration that the event tells of, or 0.
uint64_t slow_calls_feed(struct slow_calls *calls, const struct event *event, const struct keyed_event *keyed);
void slow_calls_free(struct slow_calls *calls);
