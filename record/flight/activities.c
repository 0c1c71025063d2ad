#include "record/flight/activities.h"

#include <xxhash.h>

#define MAX_OPEN 65536

void activities_init(struct activities *activities)
{
	activities->by_key = (struct map){ 0 };
	TAILQ_INIT(&activities->open);
}

void activities_forget(struct activities *activities, struct activity *activity)
{
	map_remove(&activities->by_key, activity->key);
	TAILQ_REMOVE(&activities->open, activity, link);
	thread_unref(activity->thread);
	free(activity);
}

void activities_clear(struct activities *activities)
{
	while (!TAILQ_EMPTY(&activities->open))
		activities_forget(activities, TAILQ_FIRST(&activities->open));
	map_free(&activities->by_key);
}

static bool has_step(const struct event_schema *schema, uint8_t opcode, const char *suffix)
{
	size_t length = strlen(schema->name), suffix_length = strlen(suffix);
	return (schema->has_opcode && schema->opcode == opcode) ||
	       (length >= suffix_length && strcmp(schema->name + length - suffix_length, suffix) == 0);
}

void activities_feed(struct activities *activities, const struct event *event)
{
	if (event->kind == EVENT_LOST) {
		enum source source = ((const struct loss *)event->data)->source;
		if (source == SOURCE_STREAM || source == SOURCE_USER_EVENTS)
			activities_clear(activities);
	}
	if (event->kind != EVENT_DATA || !event->has_activity_id)
		return;
	const struct event_schema *schema = event->type->schema;
	uint64_t key = XXH3_64bits_withSeed(event_activity_id(event), GUID_SIZE, event->thread->process->serial);
	struct activity *activity = map_get(&activities->by_key, key);
	if (activity && has_step(schema, OPCODE_STOP, "Stop") &&
	    strcmp(schema->provider, activity->type->schema->provider) == 0)
		activities_forget(activities, activity);
	// A connection is an activity too, but lasts long when all is well.
	if (activity || !has_step(schema, OPCODE_START, "Start") ||
	    strncmp(schema->name, "Connection", strlen("Connection")) == 0 || activities->by_key.count >= MAX_OPEN)
		return;
	activity = xmalloc(sizeof(*activity));
	*activity = (struct activity){
		.key = key, .start_ns = event->time_ns, .type = event->type, .thread = thread_ref(event->thread)
	};
	map_put(&activities->by_key, key, activity);
	TAILQ_INSERT_TAIL(&activities->open, activity, link);
}

struct activity *activities_oldest(struct activities *activities, uint64_t time_ns)
{
	struct activity *activity;
	while ((activity = TAILQ_FIRST(&activities->open)) && activity->thread->process->end_ns &&
	       activity->thread->process->end_ns <= time_ns)
		activities_forget(activities, activity);
	return activity;
}
