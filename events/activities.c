#include "events/activities.h"

#include <xxhash.h>

static bool has_id(const struct keyed_event *event)
{
	static const uint8_t no_id[GUID_SIZE];
	return event->activity_id && memcmp(event->activity_id, no_id, GUID_SIZE) != 0;
}

static uint64_t key_of(const struct keyed_event *event)
{
	const struct event_description *description = event->description;
	const char *step = strrchr(description->full_name, '/') + 1; // "Start" or "Stop".
	size_t name_length = step - 1 - description->full_name;	     // Of "Provider/Request".
	if (!has_id(event))
		return XXH3_64bits_withSeed(
			&event->thread_key, sizeof(event->thread_key),
			XXH3_64bits_withSeed(description->full_name, name_length, event->process_key));

	const char *declared = description->schema.name;
	size_t declared_length = strlen(declared), step_length = strlen(step);
	if (declared_length < step_length || strcasecmp(declared + declared_length - step_length, step) != 0)
		name_length = strlen(description->schema.provider);
	return XXH3_64bits_withSeed(event->activity_id, GUID_SIZE,
				    XXH3_64bits_withSeed(description->full_name, name_length, event->process_key));
}

struct activity *activities_start(struct activities *activities, const struct keyed_event *event,
				  struct activity *activity)
{
	*activity = (struct activity){ .key = key_of(event), .start_ns = event->time_ns, .has_id = has_id(event) };
	struct activity *earlier = map_get(&activities->by_key, activity->key);
	// .NET 10 gives many activities one id. If each replaced the one before, one that hangs would never be noticed.
	if (activities->by_key.count >= ACTIVITIES_MAX_OPEN || (earlier && activity->has_id))
		return activity;
	if (earlier)
		activities_remove(activities, earlier);
	if (!activities->by_key.count)
		TAILQ_INIT(&activities->oldest_first);
	map_put(&activities->by_key, activity->key, activity);
	TAILQ_INSERT_TAIL(&activities->oldest_first, activity, link);
	return earlier;
}

struct activity *activities_stop(struct activities *activities, const struct keyed_event *event)
{
	struct activity *activity = map_get(&activities->by_key, key_of(event));
	if (activity)
		activities_remove(activities, activity);
	return activity;
}

struct activity *activities_oldest(const struct activities *activities)
{
	return TAILQ_FIRST(&activities->oldest_first);
}

void activities_remove(struct activities *activities, struct activity *activity)
{
	map_remove(&activities->by_key, activity->key);
	TAILQ_REMOVE(&activities->oldest_first, activity, link);
}

void activities_clear(struct activities *activities, void (*release)(void *context, struct activity *activity),
		      void *context)
{
	struct activity *activity;
	MAP_FOR_EACH(activity, &activities->by_key)
		release(context, activity);
	map_free(&activities->by_key);
	*activities = (struct activities){ 0 };
}
