// The timeline, in Chromium's trace format, as Perfetto shows it. It is written in one pass over the events.
#include "base/map.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/event_text.h"
#include "report/convert/formats.h"
#include "report/convert/lane.h"
#include "report/convert/spans.h"

#define DEFAULT_PERIOD_NS 1000000
#define LONGEST_PERIOD_NS 10000000000
// The runtime's sampler visits every thread, running or not, but falls far behind its rate on a busy machine.
#define THREAD_SAMPLE_REACH_NS 100000000

struct chromium {
	struct trace_view *view;
	struct convert_output *out;
	struct timeline timeline;
	struct spans *spans;
	struct map lanes; // By pid and tid, which is what readers go by: a thread keeps its lane through exec.
	bool *named;	  // By process.
	uint64_t period_ns;
	bool has_cpu_samples;
	// What the last ROLE_WAIT event says of the switch that follows it.
	const struct view_thread *wait_thread;
	struct buffer wait_kind;
	char *wait_arguments;
	struct stack_path path;
	struct buffer text;
};

static void put_name(struct chromium *c, const struct view_thread *thread, const char *what, const char *name)
{
	if (!*name)
		return;
	timeline_begin_event(&c->timeline, PHASE_METADATA, NULL, what, thread, 0);
	json_begin_object(&c->timeline.json, "args");
	json_string(&c->timeline.json, "name", name);
	json_end_object(&c->timeline.json);
	json_end_object(&c->timeline.json);
}

// Names the thread and its process when it first meets them.
static struct lane *lane_of(struct chromium *c, const struct view_thread *thread)
{
	uint64_t key = (uint64_t)thread->process->pid << 32 ^ thread->tid;
	struct lane *lane = map_get(&c->lanes, key);
	if (!lane) {
		lane = xcalloc(1, sizeof(*lane));
		map_put(&c->lanes, key, lane);
	}
	if (lane->thread != thread) {
		lane->thread = thread;
		put_name(c, thread, "thread_name", thread->name);
		if (!c->named[thread->process->index])
			put_name(c, thread, "process_name", thread->process->name);
		c->named[thread->process->index] = true;
	}
	return lane;
}

static void add_sample(struct chromium *c, const struct view_event *event, uint64_t reach_ns)
{
	struct stretch stretch = {
		.start_ns = event->time_ns,
		.end_ns = event->time_ns + c->period_ns,
		.reach_ns = reach_ns,
		.stack = trace_view_stack(c->view, event),
	};
	lane_add(lane_of(c, event->thread), &c->timeline, stretch, &c->path);
}

static void note_wait(struct chromium *c, const struct view_event *event)
{
	c->wait_thread = event->thread;
	event_field_text(&c->wait_kind, event->schema, event->payload, "Kind");
	free(c->wait_arguments);
	c->wait_arguments = timeline_arguments_of(event);
}

static void add_wait(struct chromium *c, const struct view_event *event)
{
	struct cursor payload = event->payload;
	uint64_t length_ns = nettrace_ticks_to_ns(trace_view_contents(c->view)->header, cursor_varint(&payload));
	bool described = TAKE(c->wait_thread) == event->thread;
	c->text.size = 0;
	buffer_text(&c->text, "wait");
	if (described && c->wait_kind.size)
		buffer_printf(&c->text, ": %s", buffer_string(&c->wait_kind));
	struct stretch stretch = {
		.start_ns = event->time_ns - MIN(length_ns, event->time_ns),
		.end_ns = event->time_ns,
		.reach_ns = c->period_ns,
		.stack = trace_view_stack(c->view, event),
		.wait = buffer_string(&c->text),
		.wait_arguments = described ? c->wait_arguments : NULL,
	};
	lane_add(lane_of(c, event->thread), &c->timeline, stretch, &c->path);
}

static void add_exception(struct chromium *c, const struct view_event *event)
{
	const char *type = event_field_text(&c->text, event->schema, event->payload, "ExceptionType");
	CLEANUP(freep) char *arguments = timeline_arguments_of(event);
	timeline_put_instant(&c->timeline, "exception", *type ? type : "Exception", event->thread, event->time_ns,
			     arguments);
}

static int add_event(void *context, const struct view_event *event)
{
	struct chromium *c = context;
	struct cursor payload = event->payload;
	switch (event->type->role) {
	case ROLE_CPU_SAMPLE:
		add_sample(c, event, c->period_ns / 2);
		break;
	case ROLE_THREAD_SAMPLE:
		if (!c->has_cpu_samples && cursor_u32(&payload) != THREAD_SAMPLE_ERROR)
			add_sample(c, event, THREAD_SAMPLE_REACH_NS);
		break;
	case ROLE_WAIT:
		note_wait(c, event);
		break;
	case ROLE_SWITCH_IN:
		add_wait(c, event);
		break;
	case ROLE_EXCEPTION:
		add_exception(c, event);
		break;
	default:
		break;
	}
	size_t written = c->out->pending.size;
	spans_add(c->spans, event);
	if (c->out->pending.size != written || event->type->role == ROLE_EXCEPTION)
		lane_of(c, event->thread);
	return convert_output_drain(c->out);
}

static uint64_t sampling_period_ns(const struct trace_view *view)
{
	const char *text = trace_view_key(view, "ExpectedCPUSamplingRate");
	uint64_t period_ns = text ? strtoull(text, NULL, 10) : 0;
	return period_ns && period_ns <= LONGEST_PERIOD_NS ? period_ns : DEFAULT_PERIOD_NS;
}

static void finish(struct chromium *c)
{
	struct lane *lane;
	MAP_FOR_EACH(lane, &c->lanes) {
		lane_close(lane, &c->timeline, &c->path);
		free(lane);
		convert_output_drain(c->out);
	}
	spans_finish(c->spans);
	map_free(&c->lanes);
	free(c->named);
	free(c->wait_arguments);
	buffer_free(&c->wait_kind);
	buffer_free(&c->text);
	stack_path_free(&c->path);
}

int chromium_write(const struct conversion *conversion, struct convert_output *out, struct error *err)
{
	const struct view_contents *contents = trace_view_contents(conversion->view);
	struct chromium c = {
		.view = conversion->view,
		.out = out,
		.timeline.json.out = &out->pending,
		.named = xcalloc(contents->process_count, sizeof(bool)),
		.period_ns = sampling_period_ns(conversion->view),
		.has_cpu_samples = trace_view_has(conversion->view, ROLE_CPU_SAMPLE),
	};
	trace_view_times(c.view, &c.timeline.from_ns, &c.timeline.to_ns);
	c.spans = spans_create(&c.timeline, contents);
	json_begin_object(&c.timeline.json, NULL);
	json_begin_array(&c.timeline.json, "traceEvents");
	// A wait or an activity can cross the window although its events lie outside, so the timeline does the cutting.
	int rc = trace_view_scan_all_times(c.view, add_event, &c, err);
	finish(&c);
	json_end_array(&c.timeline.json);
	json_string(&c.timeline.json, "displayTimeUnit", "ms");
	json_end_object(&c.timeline.json);
	buffer_u8(&out->pending, '\n');
	return rc;
}
