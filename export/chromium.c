// The timeline, in Chromium's trace format, as Perfetto shows it. It is written in one pass over the events.
#include "base/map.h"
#include "events/exception_events.h"
#include "export/formats.h"
#include "export/lane.h"
#include "export/spans.h"
#include "render/frame_names.h"
#include "trace/exceptions.h"
#include "trace/function_calls.h"

#define DEFAULT_PERIOD_NS 1000000
#define LONGEST_PERIOD_NS 10000000000
#define THREAD_ROLES (ROLE_BIT(ROLE_CPU_SAMPLE) | ROLE_BIT(ROLE_WAIT))

struct chromium {
	struct trace *trace;
	struct conversion_output *out;
	struct timeline timeline;
	struct spans spans;
	struct throws throws;
	struct map lanes;   // By pid and tid, which is what readers go by: a thread keeps its lane through exec.
	bool *named;	    // By process.
	uint64_t period_ns; // Of the first file, for those that state none.
	// What the last ROLE_WAIT event says of the switch that follows it.
	const struct trace_thread *wait_thread;
	char *wait_arguments;
	struct stack_path path;
	struct buffer text;
};

static void put_name(struct chromium *c, const struct trace_thread *thread, const char *what, const char *name)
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
static struct lane *lane_of(struct chromium *c, const struct trace_thread *thread)
{
	uint64_t key = timeline_pid(thread->process) << 32 ^ thread->tid;
	struct lane *lane = map_get(&c->lanes, key);
	if (!lane) {
		lane = xcalloc(1, sizeof(*lane));
		map_put(&c->lanes, key, lane);
	}
	if (lane->thread != thread) {
		lane->thread = thread;
		put_name(c, thread, "thread_name", thread->name);
		const struct trace_process *process = thread->process;
		if (!c->named[process->index])
			put_name(c, thread, "process_name",
				 process->host->label ? process_frame_text(&c->text, process)
						      : trace_process_label(process));
		c->named[thread->process->index] = true;
	}
	return lane;
}

static void add_cpu_sample(struct chromium *c, const struct trace_event *event)
{
	const struct trace_stack *stack = trace_stack_of(c->trace, event);
	if (!trace_scope_has_stack(c->timeline.scope, stack))
		return;
	uint64_t period_ns = event->file->period_ns && event->file->period_ns <= LONGEST_PERIOD_NS
				     ? event->file->period_ns
				     : c->period_ns;
	struct stretch stretch = {
		.start_ns = event->time_ns,
		.end_ns = event->time_ns + period_ns,
		.reach_ns = period_ns / 2,
		.stack = trace_scope_cut_stack(c->timeline.scope, stack),
	};
	lane_add(lane_of(c, event->thread), &c->timeline, stretch, &c->path);
}

static struct stretch stretch_of(const struct trace_sample *interval)
{
	return (struct stretch){ trace_sample_start_ns(interval), interval->time_ns, .stack = interval->stack };
}

static void add_thread_time(void *context, const struct trace_sample *sample)
{
	struct chromium *c = context;
	lane_add(lane_of(c, sample->thread), &c->timeline, stretch_of(sample), &c->path);
	conversion_output_drain(c->out);
}

static void add_wait(void *context, const struct trace_sample *sample)
{
	struct chromium *c = context;
	c->text.size = 0;
	buffer_printf(&c->text, "wait%s%s", sample->label ? ": " : "", sample->label ?: "");
	struct stretch stretch = stretch_of(sample);
	stretch.reach_ns = c->period_ns;
	stretch.wait = buffer_string(&c->text);
	stretch.wait_arguments = TAKE(c->wait_thread) == sample->thread ? c->wait_arguments : NULL;
	lane_add(lane_of(c, sample->thread), &c->timeline, stretch, &c->path);
	conversion_output_drain(c->out);
}

static int add_exception(void *context, const struct trace_event *event)
{
	struct chromium *c = context;
	bool is_rethrow = trace_throw_of(&c->throws, event, trace_stack_of(c->trace, event)).is_rethrow;
	if (!trace_scope_has_event(c->timeline.scope, c->trace, event) ||
	    !trace_scope_has_stack(c->timeline.scope, trace_stack_of(c->trace, event)))
		return 0;
	const char *type = exception_event_type(&c->text, event->payload);
	CLEANUP(freep) char *name = xasprintf("%s%s", *type ? type : "Exception", is_rethrow ? " (rethrow)" : "");
	CLEANUP(freep) char *arguments = timeline_arguments_of(event);
	timeline_put_instant(&c->timeline, is_rethrow ? "rethrow" : "exception", name, event->thread, event->time_ns,
			     arguments);
	lane_of(c, event->thread);
	return conversion_output_drain(c->out);
}

static int add_event(void *context, const struct trace_event *event)
{
	struct chromium *c = context;
	if (event->type->role == ROLE_CPU_SAMPLE) {
		add_cpu_sample(c, event);
	} else if (event->type->role == ROLE_WAIT) {
		c->wait_thread = event->thread;
		free(c->wait_arguments);
		c->wait_arguments = timeline_arguments_of(event);
	}
	return conversion_output_drain(c->out);
}

static int add_collector_event(void *context, const struct trace_event *event)
{
	struct chromium *c = context;
	size_t written = c->out->pending.size;
	spans_add_collector_event(&c->spans, event);
	if (c->out->pending.size != written)
		lane_of(c, event->thread);
	return conversion_output_drain(c->out);
}

static void *start_activity(void *context, const struct trace_event *event)
{
	struct chromium *c = context;
	lane_of(c, event->thread);
	return spans_start_activity(&c->spans, c->trace, event);
}

static void end_activity(void *context, void *span, enum activity_outcome outcome, uint64_t end_ns)
{
	struct chromium *c = context;
	spans_end_activity(&c->spans, span, outcome, end_ns);
	conversion_output_drain(c->out);
}

static int stop_activity(void *context, const struct trace_event *event, bool is_paired)
{
	struct chromium *c = context;
	if (!is_paired) {
		spans_add_unpaired_stop(&c->spans, event);
		lane_of(c, event->thread);
	}
	return conversion_output_drain(c->out);
}

static void add_call(void *context, const struct function_call *call)
{
	struct chromium *c = context;
	lane_of(c, call->thread);
	spans_add_call(&c->spans, call);
	conversion_output_drain(c->out);
}

static uint64_t sampling_period_ns(const struct trace *trace)
{
	const char *text = trace_header_value(trace, "ExpectedCPUSamplingRate");
	uint64_t period_ns = text ? strtoull(text, NULL, 10) : 0;
	return period_ns && period_ns <= LONGEST_PERIOD_NS ? period_ns : DEFAULT_PERIOD_NS;
}

static void finish(struct chromium *c)
{
	struct lane *lane;
	MAP_FOR_EACH(lane, &c->lanes) {
		lane_close(lane, &c->timeline, &c->path);
		free(lane);
		conversion_output_drain(c->out);
	}
	spans_finish(&c->spans);
	map_free(&c->lanes);
	throws_free(&c->throws);
	free(c->named);
	free(c->wait_arguments);
	buffer_free(&c->text);
	stack_path_free(&c->path);
}

int chromium_write(const struct conversion *conversion, struct conversion_output *out, struct error *err)
{
	const struct trace_contents *contents = trace_contents(conversion->trace);
	struct chromium c = {
		.trace = conversion->trace,
		.out = out,
		.timeline = { { .out = &out->pending }, conversion->scope },
		.spans.timeline = &c.timeline,
		.named = xcalloc(contents->process_count, sizeof(bool)),
		.period_ns = sampling_period_ns(conversion->trace),
	};
	json_begin_object(&c.timeline.json, NULL);
	json_begin_array(&c.timeline.json, "traceEvents");
	// A wait or an activity can cross the window although its events lie outside, so the timeline does the cutting.
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = c.trace, .scope = conversion->scope };
	trace_scan_add(&scan, (struct trace_listener){ add_event, &c, THREAD_ROLES, .takes_all_times = true });
	trace_scan_add(&scan,
		       (struct trace_listener){ add_collector_event, &c, GC_PAUSE_ROLES, .takes_all_times = true });
	trace_scan_add(&scan, (struct trace_listener){ add_exception, &c, ROLE_BIT(ROLE_EXCEPTION),
						       .takes_all_times = true, .takes_all_threads = true });
	const struct metric cpu = { .kind = METRIC_CPU, .in_time_order = true, .starts_at_root = true };
	if (metric_is_wall_clock(c.trace, &cpu))
		metric_listen(&scan, &cpu, add_thread_time, &c);
	metric_listen(&scan, &(struct metric){ .kind = METRIC_OFF_CPU, .in_time_order = true, .starts_at_root = true },
		      add_wait, &c);
	function_calls_listen(&scan, add_call, &c);
	struct activity_scan *activities = NULL;
	struct activity_visitor visitor = { &c, start_activity, end_activity, stop_activity };
	int rc = activity_scan_create(&scan, &visitor, &activities, err) ?: trace_scan_run(&scan, err);
	activity_scan_destroy(activities);
	finish(&c);
	json_end_array(&c.timeline.json);
	json_string(&c.timeline.json, "displayTimeUnit", "ms");
	json_end_object(&c.timeline.json);
	buffer_u8(&out->pending, '\n');
	return rc;
}
