#include "export/timeline.h"

#include "nettrace-reader/event_text.h"

#define PIDS_PER_HOST UINT64_C(10000000) // Linux has at most 2^22.
#define MICROSECOND_DECIMALS 3

uint64_t timeline_pid(const struct trace_process *process)
{
	return process->host->index * PIDS_PER_HOST + process->pid;
}

void timeline_begin_event(struct timeline *timeline, const char *phase, const char *category, const char *name,
			  const struct trace_thread *thread, uint64_t time_ns)
{
	struct json *json = &timeline->json;
	json_begin_object(json, NULL);
	json_string(json, "ph", phase);
	json_unsigned(json, "pid", timeline_pid(thread->process));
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

char *timeline_arguments_of(const struct trace_event *event)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct json json = { .out = &text };
	event_text_json(&json, NULL, &event->description->schema, event->payload);
	return xstrdup(buffer_string(&text));
}

void timeline_put_instant(struct timeline *timeline, const char *category, const char *name,
			  const struct trace_thread *thread, uint64_t time_ns, const char *arguments)
{
	if (!trace_scope_has_time(timeline->scope, time_ns))
		return;
	timeline_begin_event(timeline, PHASE_INSTANT, category, name, thread, time_ns);
	json_string(&timeline->json, "s", "t");
	timeline_put_arguments(timeline, arguments);
	json_end_object(&timeline->json);
}
