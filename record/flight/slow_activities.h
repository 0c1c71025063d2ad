// Finds the activities that last longer than a limit: as soon as that is certain, so that one which never stops is
// found too.
#pragma once
#include "events/event_description.h"
#include "events/gaps.h"
#include "record/events/event.h"

struct slow_activities;

struct slow_activity_handlers {
	void *context;
	// due_ns is the time at which it passed the limit.
	void (*slow)(void *context, const char *title, struct thread *thread, uint64_t due_ns);
	void (*other)(void *context, const char *name); // One has started whose name is not the wanted one.
};

// Without a name it watches every activity. The name and the gaps are borrowed.
struct slow_activities *slow_activities_create(const char *name, uint64_t limit_ns, const struct gaps *gaps,
					       struct slow_activity_handlers handlers);
void slow_activities_destroy(struct slow_activities *slow);

// Call it before each event, and when none comes.
void slow_activities_advance(struct slow_activities *slow, uint64_t time_ns);
// keyed is NULL for an event without a type.
void slow_activities_feed(struct slow_activities *slow, const struct event *event, const struct keyed_event *keyed);
