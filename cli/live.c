#include "cli/live.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "cli/line_queue.h"
#include "cli/output.h"
#include "events/app_code.h"
#include "events/async_frames.h"
#include "events/gc_pauses.h"
#include "events/own_events.h"
#include "linux/clock.h"
#include "nettrace-reader/event_text.h"
#include "record/events/keyed_event.h"
#include "render/units.h"

#define FINISH_PATIENCE_S 2

struct live {
	struct sink sink;
	bool json;
	struct line_queue *queue;
	uint64_t dropped, announced; // Lines, and how many of those the reader has been told of.
	struct gc_pauses pauses;
	struct event_descriptions descriptions;
	uint64_t unix_offset_ns;
	time_t second; // The one that second_text shows.
	char second_text[32];
	struct buffer scratch;
};

// What a line tells, in either form.
struct line {
	const struct event *event;
	const char *provider, *name;
	const struct event_schema *schema;
	struct cursor payload;
	const struct gc_pause *pause; // The one that the event ends, or NULL.
};

// Local time of day for people, and UTC with the date for programs.
static void put_time(struct live *live, struct buffer *out, uint64_t time_ns)
{
	uint64_t unix_ns = time_ns + live->unix_offset_ns;
	time_t second = unix_ns / NS_PER_S;
	if (second != live->second) {
		struct tm parts;
		live->second = second;
		if (live->json)
			strftime(live->second_text, sizeof(live->second_text), "%FT%T", gmtime_r(&second, &parts));
		else
			strftime(live->second_text, sizeof(live->second_text), "%T", localtime_r(&second, &parts));
	}
	buffer_printf(out, "%s.%06" PRIu64 "%s", live->second_text, unix_ns % NS_PER_S / NS_PER_US,
		      live->json ? "Z" : "");
}

static bool runs_continuation(const struct symbol *symbol)
{
	if (!symbol->assembly || !symbol->name)
		return false;
	char method[1024];
	snprintf(method, sizeof(method), "%s.%s", symbol->type, symbol->name);
	return async_part_of(method) == ASYNC_CONTINUES;
}

// The one frame that a line of text shows. A sample is about its leaf. An event's leaf is the code that reports it, so
// the choice is the app's own innermost frame, else the first managed one, else the first in user space. A
// continuation's callers only happened to complete its task.
static const struct symbol *frame_to_show(const struct event *event)
{
	static const char tracing[] = "System.Diagnostics.Tracing.";
	const struct stack *stack = event->stack;
	if (event->kind == EVENT_CPU_SAMPLE)
		return stack->frames[0].symbol;
	const struct symbol *managed = NULL, *user = NULL;
	struct frame_reader frames = { .stack = stack };
	for (const struct stack_frame *frame; (frame = stack_next_frame(&frames));) {
		const struct symbol *symbol = frame->symbol;
		if (managed && runs_continuation(symbol))
			break;
		if (symbol->assembly && event->thread &&
		    process_assembly_role(event->thread->process, symbol_module_path(symbol)) == ASSEMBLY_APP)
			return symbol;
		if (symbol->assembly && !managed && strncmp(symbol->type, tracing, strlen(tracing)) != 0)
			managed = symbol;
		if (!user && !address_is_kernel(frame->address) && !address_is_marker(frame->address))
			user = symbol;
	}
	return managed ?: user ?: stack->frames[0].symbol;
}

static void put_text(struct live *live, struct buffer *out, const struct line *line)
{
	const struct event *event = line->event;
	put_time(live, out, event->time_ns);
	buffer_text(out, " ");
	if (event->thread) {
		text_put_printable(out, process_title(event->thread->process));
		if (event->thread->process->cgroup.pod)
			buffer_printf(out, " [%s]", event->thread->process->cgroup.pod);
		buffer_printf(out, " %d/%d ", event->thread->process->pid, event->thread->tid);
	}
	// The runtime's events are known by their names, and its provider's is long.
	if (event->kind != EVENT_CPU_SAMPLE && strcmp(line->provider, PROVIDER_RUNTIME) != 0) {
		text_put_printable(out, line->provider);
		buffer_text(out, "/");
	}
	text_put_printable(out, line->name);
	if (line->pause)
		buffer_printf(out, " GC=%u Generation=%u PauseMs=%.3f", line->pause->number, line->pause->generation,
			      (double)line->pause->duration_ns / NS_PER_MS);
	event_text_fields(out, line->schema, line->payload);
	if (event->stack) {
		CLEANUP(freep) char *frame = symbol_describe(frame_to_show(event));
		buffer_text(out, " at ");
		text_put_printable(out, frame);
	}
}

static void put_json_stack(struct json *json, const struct stack *stack)
{
	json_begin_array(json, "stack");
	struct frame_reader frames = { .stack = stack };
	for (const struct stack_frame *frame; (frame = stack_next_frame(&frames));) {
		CLEANUP(freep) char *name = symbol_full_name(frame->symbol);
		json_string(json, NULL, name);
	}
	json_end_array(json);
}

static void put_json(struct live *live, struct buffer *out, const struct line *line)
{
	static const char *const pod_keys[] = { "namespace", "pod", "container" };
	const struct event *event = line->event;
	struct json json = { .out = out };
	struct buffer time = { 0 };
	put_time(live, &time, event->time_ns);
	json_begin_object(&json, NULL);
	json_string(&json, "time", buffer_string(&time));
	buffer_free(&time);
	if (event->thread) {
		json_string(&json, "process", process_program_name(event->thread->process));
		const struct app *app = event->thread->process->app.known;
		if (app && app->name)
			json_string(&json, "app", app->name);
		CLEANUP(freep)
		char *pod = event->thread->process->cgroup.pod ? xstrdup(event->thread->process->cgroup.pod) : NULL;
		char *rest = pod;
		for (size_t i = 0; pod && i < ARRAY_SIZE(pod_keys); i++)
			json_string(&json, pod_keys[i], strsep(&rest, "/"));
		json_signed(&json, "pid", event->thread->process->pid);
		json_signed(&json, "tid", event->thread->tid);
	}
	json_string(&json, "provider", line->provider);
	json_string(&json, "name", line->name);
	if (event->has_activity_id) {
		char activity[GUID_TEXT_SIZE];
		event_text_guid(activity, event_activity_id(event));
		json_string(&json, "activity", activity);
	}
	event_text_json(&json, "fields", line->schema, line->payload);
	if (line->pause) {
		json_begin_object(&json, "gc");
		json_unsigned(&json, "number", line->pause->number);
		json_unsigned(&json, "generation", line->pause->generation);
		json_scaled(&json, "pauseMs", line->pause->duration_ns, MS_DECIMALS);
		json_end_object(&json);
	}
	put_json_stack(&json, event->stack);
	json_end_object(&json);
}

static struct line line_of(struct live *live, const struct event *event)
{
	static const struct event_schema no_fields = { .provider = PROVIDER_EVENTS, .name = "cpu" };
	if (event->kind == EVENT_CPU_SAMPLE)
		return (struct line){
			event, no_fields.provider, no_fields.name, &no_fields, cursor_over(NULL, 0), NULL
		};
	if (event->kind == EVENT_DATA) {
		const struct event_description *known = event_descriptions_get(&live->descriptions, event->type);
		return (struct line){ event,
				      known->schema.provider,
				      known->name,
				      &known->schema,
				      cursor_over(event->data, event->payload_size),
				      NULL };
	}
	const struct loss *loss = (const struct loss *)event->data;
	struct buffer *payload = &live->scratch;
	payload->size = 0;
	buffer_u64(payload, loss->count);
	text_to_utf16z(payload, source_name(loss->source));
	text_to_utf16z(payload, loss_place_name(loss->place));
	return (struct line){
		event, own_lost.provider, own_lost.name, &own_lost, cursor_over(payload->data, payload->size), NULL
	};
}

static void announce_gap(struct live *live, struct buffer *out)
{
	uint64_t count = live->dropped - live->announced;
	live->announced = live->dropped;
	if (count && live->json)
		buffer_printf(out, "{\"droppedLines\":%" PRIu64 "}\n", count);
	else if (count)
		buffer_printf(out, "(%" PRIu64 " lines were dropped here; the trace has their events)\n", count);
}

static enum sink_result put(struct sink *sink, const struct event *event)
{
	struct live *live = (struct live *)sink;
	struct gc_pause pause;
	struct keyed_event keyed;
	bool ends_pause = event_to_keyed(&live->descriptions, event, &keyed) &&
			  gc_pauses_feed(&live->pauses, &keyed, &pause) == GC_STEP_PAUSE_ENDS;
	if (event->kind == EVENT_PROCESS_END)
		gc_pauses_forget_process(&live->pauses, event_process_key(event));
	if (event->kind != EVENT_DATA && event->kind != EVENT_CPU_SAMPLE && event->kind != EVENT_LOST)
		return SINK_TAKEN;
	struct buffer *out = line_queue_space(live->queue);
	if (!out) {
		live->dropped++;
		return SINK_TAKEN;
	}
	announce_gap(live, out);
	struct line line = line_of(live, event);
	line.pause = ends_pause ? &pause : NULL;
	if (live->json)
		put_json(live, out, &line);
	else
		put_text(live, out, &line);
	buffer_text(out, "\n");
	return SINK_TAKEN;
}

static void tick(struct sink *sink, uint64_t now_ns, uint64_t written_ns)
{
	(void)now_ns, (void)written_ns;
	line_queue_flush(((struct live *)sink)->queue);
}

struct live *live_create(bool json, int fd)
{
	uint64_t now_ns = clock_now_ns();
	struct live *live = xmalloc(sizeof(*live));
	*live = (struct live){ .sink = { .put = put, .tick = tick },
			       .json = json,
			       .queue = line_queue_create(fd),
			       .unix_offset_ns = clock_to_unix_ns(now_ns) - now_ns };
	return live;
}

void live_destroy(struct live *live)
{
	if (!live)
		return;
	line_queue_destroy(live->queue);
	gc_pauses_free(&live->pauses);
	event_descriptions_free(&live->descriptions);
	buffer_free(&live->scratch);
	free(live);
}

struct sink *live_sink(struct live *live)
{
	return &live->sink;
}

uint64_t live_finish(struct live *live)
{
	return live->dropped + line_queue_finish(live->queue, FINISH_PATIENCE_S);
}
