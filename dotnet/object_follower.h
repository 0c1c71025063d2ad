// Follows a process's sampled objects through its collections, for --profile leaks. It takes the runtime's events, and
// gives out only the objects that survive, and their ends. It does no I/O.
#pragma once
#include "dotnet/event_sorter.h"
#include "events/live_events.h"

#define FOLLOWED_EVENT_IDS                                                                                          \
	RUNTIME_GC_START, RUNTIME_GC_STOP, RUNTIME_GC_SUSPEND_START, RUNTIME_ALLOCATION_TICK,                       \
		RUNTIME_GC_SURVIVING_RANGES, RUNTIME_GC_MOVED_RANGES, RUNTIME_GC_GENERATION_RANGE, RUNTIME_GC_MARK, \
		RUNTIME_ALLOCATION_SAMPLED

struct object_follower;

struct follower_output {
	// Its id is OWN_LIVE_OBJECT or OWN_LIVE_CHECK. False if there is no room for it.
	bool (*put)(void *context, const struct stream_event *event);
	// Events are missing, or memory is short, so objects are no longer followed.
	void (*forgot)(void *context);
	void *context;
};

struct object_follower *object_follower_create(struct follower_output output, unsigned pointer_size);
void object_follower_destroy(struct object_follower *follower);

// Takes the events of FOLLOWED_EVENT_IDS, in order of time.
void object_follower_feed(struct object_follower *follower, const struct stream_event *event);
// Says that events up to that time were lost. A collection among them may have moved any object, so all are forgotten.
void object_follower_lose(struct object_follower *follower, uint64_t until_ns);
// Gives out the objects that no collection has examined.
void object_follower_end(struct object_follower *follower, uint64_t time_ns);
