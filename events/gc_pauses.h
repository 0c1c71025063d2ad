// Pairs the runtime's events into the pauses of its garbage collector: from GC/SuspendEEStart to GC/RestartEEStop.
//
// The runtime is also suspended for other purposes, by its sampler a thousand times a second. The thread that does so
// restarts it too, perhaps after the collector has asked for its own turn. The collector's restart cannot be told by
// its thread, because a background collection ends its pause on another one.
#pragma once
#include "events/event_description.h"

#define GC_GENERATIONS 3
// The events that gc_pauses_feed looks at.
#define GC_PAUSE_ROLES (ROLE_BIT(ROLE_SUSPEND_START) | ROLE_BIT(ROLE_GC_START) | ROLE_BIT(ROLE_RESTART_STOP))

// A zeroed struct is empty.
struct gc_pauses {
	struct map collectors; // By the process's key.
};

struct gc_pause {
	uint64_t start_ns, duration_ns;
	// Of the latest collection to start in the pause. One in which none starts belongs to a background collection.
	uint32_t number, generation;
};

// What an event is to the collector.
enum gc_step {
	GC_STEP_NONE,
	GC_STEP_PAUSE_BEGINS, // A pause that is still open has lost its end, and is forgotten.
	GC_STEP_COLLECTION_BEGINS,
	GC_STEP_PAUSE_ENDS,
	GC_STEP_UNSEEN_PAUSE_ENDS, // It began before the first event, or its start was lost.
};

// Takes events in order of time. Fills *ret for GC_STEP_PAUSE_ENDS, and its number and generation for
// GC_STEP_COLLECTION_BEGINS.
enum gc_step gc_pauses_feed(struct gc_pauses *pauses, const struct keyed_event *event, struct gc_pause *ret);
void gc_pauses_forget_process(struct gc_pauses *pauses, uint64_t process_key);
void gc_pauses_free(struct gc_pauses *pauses);
