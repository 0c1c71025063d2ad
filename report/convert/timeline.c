#include "report/convert/timeline.h"

#include "nettrace-reader/event_text.h"

#define MICROSECOND_DECIMALS 3

void timeline_begin_event(struct timeline *timeline, const char *phase, const char *category, const char *name,
			  const struct view_thread *thread, uint64_t time_ns)
{
	struct json *json = &timeline->json;
	json_begin_object(json, NULL);
	json_string(json, "ph", phase);
	json_unsigned(json, "pid", thread->process->pid);
	json_unsigned(json, "tid", thread->tid);
	json_scaled(json, "ts", time_ns, MICROSECOND_DECIMALS);
	if (category)
		json_string(json, "cat", category);
	json_string(json, "name", name);
}

void timeline_put_arguments(struct timeline *timeline, const char *object)
{
	if (object)
		buffer_printf(timeline->json.out, ",\"args\":%s", object);
}

char *timeline_arguments_of(const struct view_event *event)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct json json = { .out = &text };
	event_text_json(&json, NULL, event->schema, event->payload);
	return xstrdup(buffer_string(&text));
}

void timeline_put_instant(struct timeline *timeline, const char *category, const char *name,
			  const struct view_thread *thread, uint64_t time_ns, const char *arguments)
{
	if (time_ns < timeline->from_ns || time_ns >= timeline->to_ns)
		return;
	timeline_begin_event(timeline, PHASE_INSTANT, category, name, thread, time_ns);
	json_string(&timeline->json, "s", "t");
	timeline_put_arguments(timeline, arguments);
	json_end_object(&timeline->json);
}

bool timeline_clip(const struct timeline *timeline, uint64_t *start_ns, uint64_t *end_ns)
{
	if (*start_ns >= timeline->to_ns || (*start_ns < timeline->from_ns && *end_ns <= timeline->from_ns))
		return false;
	*start_ns = MAX(*start_ns, timeline->from_ns);
	*end_ns = MIN(*end_ns, timeline->to_ns);
	return true;
}
