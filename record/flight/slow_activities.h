// Finds the activities that last longer than a limit: as soon as that is certain, so that one which never stops is
// found too.
#pragma once
#include "events/event_description.h"
#include "events/gaps.h"
#include "record/events/event.h"

struct slow_activities;

// `start` is the schema of its first event, and due_ns the time at which it passed the limit.
typedef void slow_activity_handler(void *context, const struct event_schema *start, struct thread *thread,
				   uint64_t due_ns);

// The gaps are borrowed.
struct slow_activities *slow_activities_create(uint64_t limit_ns, const struct gaps *gaps,
					       slow_activity_handler *handler, void *context);
void slow_activities_destroy(struct slow_activities *slow);

// Call it before each event, and when none comes.
void slow_activities_advance(struct slow_activities *slow, uint64_t time_ns);
// keyed is NULL for an event without a type.
void slow_activities_feed(struct slow_activities *slow, const struct event *event, const struct keyed_event *keyed);
