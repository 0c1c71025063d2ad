// Pairs the runtime's events into the pauses of its garbage collector: from GC/SuspendEEStart to GC/RestartEEStop.
// A zeroed struct is an empty one.
#pragma once
#include "base/map.h"
#include "record/events/event.h"

struct gc_pauses {
	struct map processes; // By serial.
};

struct gc_pause {
	uint64_t duration_ns;
	// Of the latest collection to start in the pause. One in which none starts belongs to a background collection.
	uint32_t number, generation;
};

// Takes every event, in order of time. True if this one ends a pause.
bool gc_pauses_feed(struct gc_pauses *pauses, const struct event *event, struct gc_pause *ret);
void gc_pauses_free(struct gc_pauses *pauses);
