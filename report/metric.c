#include "report/metric.h"

#include <math.h>

#include "base/text.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/event_text.h"

#define NS_PER_MS 1000000
#define ALLOCATION_SAMPLING_MEAN_BYTES 102400.0
// Far above any true weight, and low enough that sums of damaged ones seldom wrap.
#define MAX_WEIGHT (UINT64_C(1) << 52)

static const struct {
	const char *name;
	enum metric_unit unit;
	enum event_role roles[2];
	const char *events;
	const char *options;
} metrics[] = {
	[METRIC_CPU] = { "cpu", UNIT_NANOSECONDS, { ROLE_CPU_SAMPLE, ROLE_THREAD_SAMPLE }, "CPU samples", "--on-cpu" },
	[METRIC_OFF_CPU] = { "off-cpu", UNIT_NANOSECONDS, { ROLE_SWITCH_IN, ROLE_SWITCH_IN }, "waits", "--off-cpu" },
	[METRIC_ALLOC] = { "alloc",
			   UNIT_BYTES,
			   { ROLE_ALLOCATION_TICK, ROLE_ALLOCATION_SAMPLED },
			   "allocation events",
			   "--profile gc-verbose" },
	[METRIC_EXCEPTIONS] = { "exceptions",
				UNIT_COUNT,
				{ ROLE_EXCEPTION, ROLE_EXCEPTION },
				"exceptions",
				"--clrevents exception" },
	[METRIC_CONTENTION] = { "contention",
				UNIT_NANOSECONDS,
				{ ROLE_CONTENTION_STOP, ROLE_CONTENTION_STOP },
				"lock contention",
				"--clrevents contention" },
};

const char *metric_unit_name(enum metric_unit unit)
{
	static const char *const names[] = {
		[UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"
	};
	return names[unit];
}

static int find_event_metric(const struct trace_view *view, const char *name, struct metric *ret, struct error *err)
{
	const struct view_contents *contents = trace_view_contents(view);
	struct nearest_name nearest = { .typed = name };
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		nearest_name_offer(&nearest, metrics[i].name);
	for (size_t i = 0; i < contents->type_count; i++) {
		if (view_type_is_named(contents->types[i], name)) {
			*ret = (struct metric){ METRIC_EVENT, UNIT_COUNT, name };
			return 0;
		}
		nearest_name_offer(&nearest, contents->types[i]->name);
	}
	error_say(err, ERROR_INPUT, -ENODATA, "'%s' is neither a metric nor an event of this trace", name);
	if (nearest.best)
		error_advise(err, "Did you mean '%s'?", nearest.best);
	else
		error_advise(err, "The metrics are cpu, off-cpu, alloc, exceptions and contention. "
				  "rec-trace info lists the events.");
	return -ENODATA;
}

int metric_find(const struct trace_view *view, const char *name, struct metric *ret, struct error *err)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(metrics); kind++) {
		if (strcasecmp(metrics[kind].name, name) != 0)
			continue;
		if (trace_view_has(view, metrics[kind].roles[0]) || trace_view_has(view, metrics[kind].roles[1])) {
			*ret = (struct metric){ kind, metrics[kind].unit, metrics[kind].name };
			return 0;
		}
		error_say(err, ERROR_INPUT, -ENODATA, "the trace has no %s", metrics[kind].events);
		error_advise(err,
			     "Either nothing of the kind happened, or the recording lacked %s. "
			     "rec-trace info lists what it has.",
			     metrics[kind].options);
		return -ENODATA;
	}
	return find_event_metric(view, name, ret, err);
}

struct stack_census {
	struct trace_view *view;
	uint64_t *counts; // By type index.
	const struct view_event_type *commonest;
};

static int count_stack(void *context, const struct view_event *event)
{
	struct stack_census *census = context;
	if (event->type->is_bookkeeping || !trace_view_stack(census->view, event))
		return 0;
	uint64_t count = ++census->counts[event->type->index];
	if (!census->commonest || count > census->counts[census->commonest->index])
		census->commonest = event->type;
	return 0;
}

int metric_find_any(struct trace_view *view, struct metric *ret, struct error *err)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(metrics); kind++)
		if (metric_find(view, metrics[kind].name, ret, err) == 0)
			return 0;
	if (metric_find(view, "GC/Triggered", ret, err) == 0)
		return 0;
	CLEANUP(freep) uint64_t *counts = xcalloc(trace_view_contents(view)->type_count + 1, sizeof(*counts));
	struct stack_census census = { view, counts, NULL };
	int rc = trace_view_scan(view, count_stack, &census, err);
	if (rc < 0)
		return rc;
	if (census.commonest)
		return metric_find(view, census.commonest->full_name, ret, err);
	error_say(err, ERROR_INPUT, -ENODATA, "the trace has no CPU samples, and no other event with a stack");
	error_advise(err,
		     "Either nothing happened, or the recording lacked --on-cpu. rec-trace info lists what it has.");
	return -ENODATA;
}

// What an earlier event of a thread says about its next sample.
struct pending {
	bool is_set;
	uint64_t time_ns;
	const char *label;
	const struct view_stack *stack;
};

struct sampling {
	struct trace_view *view;
	enum metric_kind kind;
	uint64_t from_ns, to_ns;
	enum event_role cpu_role;
	uint64_t period_ns;	 // 0 if each sample says what it weighs.
	bool *wanted_types;	 // By index.
	struct pending *pending; // By thread index.
	struct buffer text;
	view_sample_visitor *visit;
	void *context;
};

static uint64_t number_field(const struct view_event *event, const char *name, uint64_t fallback)
{
	return MIN(event_field_number(event->schema, event->payload, name, fallback), MAX_WEIGHT);
}

static uint64_t universal_value(const struct view_event *event)
{
	struct cursor payload = event->payload;
	uint64_t value = cursor_varint(&payload);
	return MIN(value, MAX_WEIGHT);
}

static const char *label_field(struct sampling *sampling, const struct view_event *event, const char *name)
{
	const char *text = event_field_text(&sampling->text, event->schema, event->payload, name);
	return *text ? trace_view_keep_text(sampling->view, text) : NULL;
}

static int emit_instant(struct sampling *sampling, const struct view_event *event, uint64_t weight, const char *label)
{
	if (event->time_ns < sampling->from_ns || event->time_ns >= sampling->to_ns)
		return 0;
	struct view_sample sample = { event->time_ns, weight, event->thread, trace_view_stack(sampling->view, event),
				      label };
	return sampling->visit(sampling->context, &sample);
}

// Takes a sample that ends at its time and lasts its weight.
static int emit_span(struct sampling *sampling, struct view_sample sample)
{
	uint64_t start_ns = sample.time_ns - MIN(sample.weight, sample.time_ns);
	if (sample.time_ns < sampling->from_ns || start_ns >= sampling->to_ns)
		return 0;
	sample.time_ns = MIN(sample.time_ns, sampling->to_ns);
	sample.weight = sample.time_ns - MAX(start_ns, sampling->from_ns);
	return sampling->visit(sampling->context, &sample);
}

static int sample_cpu(struct sampling *sampling, const struct view_event *event)
{
	if (event->type->role != sampling->cpu_role)
		return 0;
	if (sampling->cpu_role == ROLE_CPU_SAMPLE)
		return emit_instant(sampling, event, sampling->period_ns ?: universal_value(event) * NS_PER_MS, NULL);
	struct cursor payload = event->payload;
	if (cursor_u32(&payload) == THREAD_SAMPLE_ERROR)
		return 0;
	return emit_instant(sampling, event, sampling->period_ns ?: NS_PER_MS, NULL);
}

static int sample_wait(struct sampling *sampling, const struct view_event *event, struct pending *pending)
{
	if (event->type->role == ROLE_WAIT)
		*pending = (struct pending){ .label = label_field(sampling, event, "Kind") };
	if (event->type->role != ROLE_SWITCH_IN)
		return 0;
	uint64_t ns = nettrace_ticks_to_ns(trace_view_contents(sampling->view)->header, universal_value(event));
	return emit_span(sampling,
			 (struct view_sample){ event->time_ns, ns, event->thread,
					       trace_view_stack(sampling->view, event), TAKE(pending->label) });
}

static int sample_allocation(struct sampling *sampling, const struct view_event *event)
{
	uint64_t bytes;
	if (event->type->role == ROLE_ALLOCATION_TICK) {
		struct cursor oldest_layout = event->payload;
		bytes = number_field(event, "AllocationAmount64", cursor_u32(&oldest_layout));
	} else if (event->type->role == ROLE_ALLOCATION_SAMPLED) {
		// Each byte has the same chance of being sampled. An object stands for its size over its chance.
		double size = number_field(event, "ObjectSize", 0) ?: 1;
		bytes = size / -expm1(-size / ALLOCATION_SAMPLING_MEAN_BYTES);
	} else {
		return 0;
	}
	return emit_instant(sampling, event, bytes, label_field(sampling, event, "TypeName"));
}

// The start has the stack, and the stop the duration.
static int sample_contention(struct sampling *sampling, const struct view_event *event, struct pending *pending)
{
	if (event->type->role == ROLE_CONTENTION_START)
		*pending = (struct pending){ true, event->time_ns, .stack = trace_view_stack(sampling->view, event) };
	if (event->type->role != ROLE_CONTENTION_STOP)
		return 0;
	uint64_t since_start_ns = pending->is_set ? event->time_ns - MIN(pending->time_ns, event->time_ns) : 0;
	struct view_sample sample = { event->time_ns, number_field(event, "DurationNs", 0) ?: since_start_ns,
				      event->thread, pending->stack ?: trace_view_stack(sampling->view, event), NULL };
	*pending = (struct pending){ 0 };
	return emit_span(sampling, sample);
}

static int sample_event(void *context, const struct view_event *event)
{
	struct sampling *sampling = context;
	struct pending *pending = &sampling->pending[event->thread->index];
	switch (sampling->kind) {
	case METRIC_CPU:
		return sample_cpu(sampling, event);
	case METRIC_OFF_CPU:
		return sample_wait(sampling, event, pending);
	case METRIC_ALLOC:
		return sample_allocation(sampling, event);
	case METRIC_EXCEPTIONS:
		if (event->type->role != ROLE_EXCEPTION)
			return 0;
		return emit_instant(sampling, event, 1, label_field(sampling, event, "ExceptionType"));
	case METRIC_CONTENTION:
		return sample_contention(sampling, event, pending);
	default:
		return sampling->wanted_types[event->type->index] ? emit_instant(sampling, event, 1, NULL) : 0;
	}
}

// Only rec-trace is known to state its true period. Its samples' values are whole milliseconds, and so less exact.
static uint64_t stated_period_ns(const struct trace_view *view)
{
	const char *text = trace_view_key(view, "Recorder") ? trace_view_key(view, "ExpectedCPUSamplingRate") : NULL;
	uint64_t period_ns = text ? strtoull(text, NULL, 10) : 0;
	return MIN(period_ns, MAX_WEIGHT);
}

int metric_scan(struct trace_view *view, const struct metric *metric, view_sample_visitor *visit, void *context,
		struct error *err)
{
	const struct view_contents *contents = trace_view_contents(view);
	CLEANUP(freep) bool *wanted_types = xcalloc(contents->type_count + 1, sizeof(*wanted_types));
	for (size_t i = 0; i < contents->type_count; i++)
		wanted_types[i] = view_type_is_named(contents->types[i], metric->name);
	CLEANUP(freep) struct pending *pending = xcalloc(contents->thread_count + 1, sizeof(*pending));
	struct sampling sampling = {
		.view = view,
		.kind = metric->kind,
		.cpu_role = trace_view_has(view, ROLE_CPU_SAMPLE) ? ROLE_CPU_SAMPLE : ROLE_THREAD_SAMPLE,
		.period_ns = stated_period_ns(view),
		.wanted_types = wanted_types,
		.pending = pending,
		.visit = visit,
		.context = context,
	};
	trace_view_times(view, &sampling.from_ns, &sampling.to_ns);
	int rc = trace_view_scan_all_times(view, sample_event, &sampling, err);
	buffer_free(&sampling.text);
	return rc;
}
