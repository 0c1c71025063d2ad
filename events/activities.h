// Pairs the starts and stops of EventSources' activities, and keeps those that are open.
//
// A stop belongs to the start with the same process, activity id and name, as Request/Stop does to Request/Start.
// Events that are starts and stops only by their opcodes, such as LoopBegin and LoopEnd, share no name, so their
// provider stands in for it. The runtime gives ids only if it was asked to track activities; without one, the thread
// stands in for it.
#pragma once
#include <sys/queue.h>

#include "events/event_description.h"

#define ACTIVITY_ROLES (ROLE_BIT(ROLE_ACTIVITY_START) | ROLE_BIT(ROLE_ACTIVITY_STOP))
#define ACTIVITIES_MAX_OPEN 65536

// The first member of the caller's own record of an activity. The set owns none of them.
struct activity {
	uint64_t key, start_ns;
	bool has_id;
	TAILQ_ENTRY(activity) link;
};

// A zeroed struct is empty. It must not move while it holds an activity.
struct activities {
	struct map by_key;
	TAILQ_HEAD(, activity) oldest_first;
};

// These two take events in order of time.
// Opens `activity` for an event of ROLE_ACTIVITY_START. Returns NULL, or an activity that is not in the set because no
// stop will be paired with it: this one if the set is full or its id is open already; or, without ids, the thread's
// earlier one, which has probably stopped on another thread.
struct activity *activities_start(struct activities *activities, const struct keyed_event *event,
				  struct activity *activity);
// Removes and returns the activity that an event of ROLE_ACTIVITY_STOP ends; NULL if there is none.
struct activity *activities_stop(struct activities *activities, const struct keyed_event *event);

// NULL if none is open.
struct activity *activities_oldest(const struct activities *activities);
void activities_remove(struct activities *activities, struct activity *activity);
// Hands each open activity to release, in no particular order, and leaves an empty set.
void activities_clear(struct activities *activities, void (*release)(void *context, struct activity *activity),
		      void *context);
