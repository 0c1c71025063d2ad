// The start/stop activities that are open, oldest first. Call activities_init first.
#pragma once
#include "record/events/event.h"

struct activity {
	uint64_t key, start_ns;
	const struct event_type *type;
	struct thread *thread; // A counted reference.
	TAILQ_ENTRY(activity) link;
};

struct activities {
	struct map by_key;
	TAILQ_HEAD(, activity) open;
};

void activities_init(struct activities *activities);
// Takes every event, in order of time. After a loss it forgets all, since a stop may be among what was lost.
void activities_feed(struct activities *activities, const struct event *event);
// The oldest one whose process still runs at that time, or NULL.
struct activity *activities_oldest(struct activities *activities, uint64_t time_ns);
void activities_forget(struct activities *activities, struct activity *activity);
void activities_clear(struct activities *activities);
