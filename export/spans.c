#include "export/spans.h"

#include "render/units.h"

#define MAX_ARGUMENTS_SIZE 2048

struct open_span {
	uint64_t start_ns;
	uint64_t id;
	const struct trace_thread *thread;
	const struct trace_event_type *type; // Of an activity's start; NULL for a GC pause.
	char *arguments;
	const char *route; // If it is a request, its name in place of its type's.
};

static void open_span_destroy(struct open_span *span)
{
	if (span)
		free(span->arguments);
	free(span);
}

// An open span keeps them in memory, so large ones are left out.
static char *short_arguments_of(const struct trace_event *event)
{
	CLEANUP(freep) char *arguments = timeline_arguments_of(event);
	return strlen(arguments) > MAX_ARGUMENTS_SIZE ? NULL : TAKE(arguments);
}

static struct open_span *open_span_create(uint64_t id, const struct trace_event *event,
					  const struct trace_event_type *type)
{
	struct open_span span = { event->time_ns, id, event->thread, type, short_arguments_of(event), NULL };
	return xmemdup(&span, sizeof(span));
}

static void put_interval(struct timeline *timeline, const struct open_span *span, const char *category,
			 const char *name, uint64_t end_ns)
{
	uint64_t times_ns[] = { span->start_ns, MAX(end_ns, span->start_ns) };
	if (!trace_scope_clip(timeline->scope, &times_ns[0], &times_ns[1]))
		return;
	CLEANUP(freep) char *id = xasprintf("0x%llx", (unsigned long long)span->id);
	for (int is_end = 0; is_end <= 1; is_end++) {
		timeline_begin_event(timeline, is_end ? PHASE_ASYNC_END : PHASE_ASYNC_BEGIN, category, name,
				     span->thread, times_ns[is_end]);
		json_begin_object(&timeline->json, "id2");
		json_string(&timeline->json, "local", id);
		json_end_object(&timeline->json);
		timeline_put_arguments(timeline, is_end ? NULL : span->arguments);
		json_end_object(&timeline->json);
	}
}

static void put_span(struct timeline *timeline, const struct open_span *span, uint64_t end_ns, bool finished)
{
	const char *stem = span->route ?: span->type ? span->type->full_name : "GC pause";
	// A type's name goes without "/Start".
	int stem_length = span->type && !span->route ? strrchr(stem, '/') - stem : (int)strlen(stem);
	CLEANUP(freep) char *name = xasprintf("%.*s%s", stem_length, stem, finished ? "" : " (unfinished)");
	put_interval(timeline, span, span->type ? "activity" : "gc", name, end_ns);
}

void spans_add_collector_event(struct spans *spans, const struct trace_event *event)
{
	struct keyed_event keyed = trace_event_keyed(event);
	struct gc_pause pause;
	enum gc_step step = gc_pauses_feed(&spans->pauses, &keyed, &pause);
	struct open_span *open = map_get(&spans->open_pauses, keyed.process_key);
	spans->last_id += step != GC_STEP_NONE;
	if (step == GC_STEP_PAUSE_BEGINS) {
		open_span_destroy(open);
		map_put(&spans->open_pauses, keyed.process_key, open_span_create(spans->last_id, event, NULL));
	} else if (open && step == GC_STEP_COLLECTION_BEGINS) {
		free(open->arguments);
		open->arguments = short_arguments_of(event);
	} else if (open && step == GC_STEP_PAUSE_ENDS) {
		put_span(spans->timeline, open, event->time_ns, true);
		open_span_destroy(map_remove(&spans->open_pauses, keyed.process_key));
	}
}

void *spans_start_activity(struct spans *spans, struct trace *trace, const struct trace_event *event)
{
	struct open_span *span = open_span_create(++spans->last_id, event, event->type);
	// DiagnosticSource's name for a request says nothing.
	const struct trace_request *request = trace_request_of(trace, event);
	if (request && request->start_ns == event->time_ns &&
	    strcmp(event->type->provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0)
		span->route = request->route->title;
	return span;
}

void spans_end_activity(struct spans *spans, void *span, enum activity_outcome outcome, uint64_t end_ns)
{
	const struct open_span *open = span;
	if (outcome == ACTIVITY_UNPAIRED) {
		CLEANUP(freep) char *name = xasprintf("%s (unpaired)", open->type->full_name);
		timeline_put_instant(spans->timeline, "activity", name, open->thread, open->start_ns, open->arguments);
	} else if (outcome != ACTIVITY_MERGED) {
		put_span(spans->timeline, open, end_ns, outcome == ACTIVITY_PAIRED);
	}
	open_span_destroy(span);
}

void spans_add_unpaired_stop(struct spans *spans, const struct trace_event *event)
{
	CLEANUP(freep) char *name = xasprintf("%s (unpaired)", event->type->full_name);
	timeline_put_instant(spans->timeline, "activity", name, event->thread, event->time_ns, NULL);
}

void spans_add_call(struct spans *spans, const struct function_call *call)
{
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	struct json json = { .out = &arguments };
	json_begin_object(&json, NULL);
	json_bool(&json, "threw", call->outcome == CALL_THREW);
	if (call->outcome == CALL_RETURNED)
		json_scaled(&json, "cpuMs", call->cpu_ns, MS_DECIMALS);
	json_string(&json, "caller", call->callers ? trace_frame_function(call->callers->frame)->text : NULL);
	json_end_object(&json);
	struct open_span span = { call->start_ns, ++spans->last_id, call->thread,
				  .arguments = buffer_string(&arguments) };
	if (call->outcome == CALL_UNTIMED)
		timeline_put_instant(spans->timeline, "call", call->function, call->thread, call->start_ns,
				     span.arguments);
	else
		put_interval(spans->timeline, &span, "call", call->function, call->start_ns + call->duration_ns);
}

void spans_finish(struct spans *spans)
{
	struct open_span *pause;
	MAP_FOR_EACH(pause, &spans->open_pauses) {
		put_span(spans->timeline, pause, trace_covered_until(pause->thread->process, pause->start_ns), false);
		open_span_destroy(pause);
	}
	map_free(&spans->open_pauses);
	gc_pauses_free(&spans->pauses);
}
