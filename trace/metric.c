#include "trace/metric.h"

#include "base/text.h"
#include "trace/live_objects.h"
#include "trace/metric_feed.h"

static const struct metric_info metrics[] = {
	[METRIC_CPU] = { "cpu", UNIT_NANOSECONDS, NEED_CPU, metric_source_cpu, "CPU time", "samples",
			 .is_sampled = true },
	[METRIC_OFF_CPU] = { "off-cpu", UNIT_NANOSECONDS, NEED_WAITS, metric_source_off_cpu, "Time off the CPU",
			     .samples = "waits" },
	[METRIC_ALLOC] = { "alloc", UNIT_BYTES, NEED_ALLOCATIONS, metric_source_alloc, "Allocated", "samples",
			   .is_sampled = true },
	[METRIC_EXCEPTIONS] = { "exceptions", UNIT_COUNT, NEED_EXCEPTIONS, metric_source_exceptions,
				.title = "Exceptions thrown" },
	[METRIC_CONTENTION] = { "contention", UNIT_NANOSECONDS, NEED_CONTENTION, metric_source_contention,
				"Time waiting for locks", .samples = "waits" },
	[METRIC_WAIT] = { "wait", UNIT_NANOSECONDS, NEED_WAITS | NEED_WAIT_HANDLES, metric_source_wait,
			  "Time blocked on tasks and wait handles", .samples = "waits" },
	[METRIC_RETHROWS] = { "rethrows", UNIT_COUNT, NEED_EXCEPTIONS, metric_source_exceptions, .title = "Rethrows" },
	[METRIC_AWAIT] = { "await", UNIT_NANOSECONDS, NEED_AWAITS, metric_source_await, "Time awaiting",
			   .samples = "awaits" },
	[METRIC_LIVE] = { "live", UNIT_BYTES, NEED_LIVE_OBJECTS, metric_source_live, "Allocated and still alive",
			  "samples", .is_sampled = true },
	[METRIC_NATIVE_LIVE] = { "native-live", UNIT_BYTES, NEED_NATIVE_BLOCKS, metric_source_native_live,
				 "Native memory allocated and not freed", "samples", .is_sampled = true },
	[METRIC_EVENT] = { .unit = UNIT_COUNT, .source = metric_source_event },
};

const struct metric_info *metric_info(enum metric_kind kind)
{
	return &metrics[kind];
}

const char *metric_unit_name(enum metric_unit unit)
{
	static const char *const names[] = {
		[UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"
	};
	return names[unit];
}

static int find_event_metric(const struct trace *trace, const char *name, struct metric *ret, struct error *err)
{
	const struct trace_contents *contents = trace_contents(trace);
	struct nearest_name nearest = { .typed = name };
	for (size_t i = 0; i < METRIC_EVENT; i++)
		nearest_name_offer(&nearest, metrics[i].name);
	for (size_t i = 0; i < contents->type_count; i++) {
		if (trace_event_type_is_named(contents->types[i], name)) {
			*ret = (struct metric){ METRIC_EVENT, UNIT_COUNT, .name = name };
			return 0;
		}
		nearest_name_offer(&nearest, contents->types[i]->name);
	}
	error_say(err, ERROR_INPUT, -ENODATA, "'%s' is neither a metric nor an event of this trace", name);
	if (nearest.best)
		error_advise(err, "Did you mean '%s'?", nearest.best);
	else
		error_advise(err, "The metrics are " METRIC_NAMES ". rec-trace info lists the events.");
	return -ENODATA;
}

int metric_find(const struct trace *trace, const char *name, struct metric *ret, struct error *err)
{
	for (size_t kind = 0; kind < METRIC_EVENT; kind++) {
		if (strcasecmp(metrics[kind].name, name) != 0)
			continue;
		int rc = trace_require(trace, metrics[kind].needs, err);
		if (rc == 0)
			*ret = (struct metric){ kind, metrics[kind].unit, .name = metrics[kind].name,
						.needs = metrics[kind].needs };
		return rc;
	}
	return find_event_metric(trace, name, ret, err);
}

int metric_check_scope(const struct metric *metric, const struct trace_scope *scope, struct error *err)
{
	return metric->kind == METRIC_LIVE ? live_objects_check_scope(scope, err) : 0;
}

struct stack_census {
	struct trace *trace;
	uint64_t *counts; // By type index.
	const struct trace_event_type *commonest;
};

static int count_stack(void *context, const struct trace_event *event)
{
	struct stack_census *census = context;
	if (event->type->is_bookkeeping || !trace_stack_of(census->trace, event))
		return 0;
	uint64_t count = ++census->counts[event->type->index];
	if (!census->commonest || count > census->counts[census->commonest->index])
		census->commonest = event->type;
	return 0;
}

int metric_find_any(struct trace *trace, const struct trace_scope *scope, struct metric *ret, struct error *err)
{
	for (size_t kind = 0; kind < METRIC_EVENT; kind++)
		if (trace_has_events(trace, metrics[kind].needs))
			return metric_find(trace, metrics[kind].name, ret, err);
	if (metric_find(trace, "GC/Triggered", ret, err) == 0)
		return 0;
	CLEANUP(freep) uint64_t *counts = xcalloc(trace_contents(trace)->type_count + 1, sizeof(*counts));
	struct stack_census census = { trace, counts, NULL };
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = scope };
	trace_scan_add(&scan, (struct trace_listener){ count_stack, &census, .takes_file_order = true });
	int rc = trace_scan_run(&scan, err);
	if (rc < 0)
		return rc;
	if (census.commonest)
		return metric_find(trace, census.commonest->full_name, ret, err);
	error_say(err, ERROR_INPUT, -ENODATA, "the trace has no CPU samples, and no other event with a stack");
	error_advise(err,
		     "Either nothing happened, or the recording lacked --on-cpu. rec-trace info lists what it has.");
	return -ENODATA;
}

void metric_listen(struct trace_scan *scan, const struct metric *metric, trace_sample_visitor *visit, void *context)
{
	static const struct trace_scope all_times = { .to_ns = UINT64_MAX };
	const struct metric_info *info = &metrics[metric->kind];
	struct metric_feed feed = { scan->trace, metric->ignores_scope ? &all_times : scan->scope, *metric, visit,
				    .context = context };
	struct trace_listener listener = { .roles = info->needs ? trace_need_info(info->needs)->roles : 0,
					   .takes_file_order = !metric->in_time_order };
	info->source(&feed, &listener);
	listener.takes_all_times |= metric->ignores_scope;
	listener.takes_all_threads |= metric->ignores_scope || metric->of_all_threads;
	trace_scan_add(scan, listener);
}
