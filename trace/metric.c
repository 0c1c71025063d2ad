#include "trace/metric.h"

#include <math.h>

#include "base/text.h"
#include "base/time_units.h"
#include "events/exception_events.h"
#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/event_text.h"
#include "trace/allocations.h"
#include "trace/exceptions.h"
#include "trace/model.h"
#include "trace/sampling.h"

// Far above any true weight, and low enough that sums of damaged ones seldom wrap.
#define MAX_WEIGHT (UINT64_C(1) << 52)

static const struct {
	const char *name;
	enum metric_unit unit;
	unsigned needs;
	uint64_t preceding_roles; // Of the events that say something about their thread's next sample.
} metrics[] = {
	[METRIC_CPU] = { "cpu", UNIT_NANOSECONDS, NEED_CPU, 0 },
	[METRIC_OFF_CPU] = { "off-cpu", UNIT_NANOSECONDS, NEED_WAITS, ROLE_BIT(ROLE_WAIT) },
	[METRIC_ALLOC] = { "alloc", UNIT_BYTES, NEED_ALLOCATIONS, 0 },
	[METRIC_EXCEPTIONS] = { "exceptions", UNIT_COUNT, NEED_EXCEPTIONS, 0 },
	[METRIC_CONTENTION] = { "contention", UNIT_NANOSECONDS, NEED_CONTENTION, ROLE_BIT(ROLE_CONTENTION_START) },
	[METRIC_WAIT] = { "wait", UNIT_NANOSECONDS, NEED_WAITS | NEED_WAIT_HANDLES,
			  ROLE_BIT(ROLE_WAIT) | ROLE_BIT(ROLE_HANDLE_WAIT_START) | ROLE_BIT(ROLE_HANDLE_WAIT_STOP) |
				  ROLE_BIT(ROLE_CONTENTION_START) | ROLE_BIT(ROLE_CONTENTION_STOP) |
				  ROLE_BIT(ROLE_PROCESS_EXIT) },
	[METRIC_RETHROWS] = { "rethrows", UNIT_COUNT, NEED_EXCEPTIONS, 0 },
};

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
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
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
		error_advise(err, "The metrics are cpu, off-cpu, wait, alloc, exceptions, rethrows and contention. "
				  "rec-trace info lists the events.");
	return -ENODATA;
}

int metric_find(const struct trace *trace, const char *name, struct metric *ret, struct error *err)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(metrics); kind++) {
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

bool metric_is_wall_clock(const struct trace *trace, const struct metric *metric)
{
	return metric->kind == METRIC_CPU && trace_has_role(trace, ROLE_THREAD_SAMPLE) &&
	       !trace_has_role(trace, ROLE_CPU_SAMPLE);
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
	for (size_t kind = 0; kind < ARRAY_SIZE(metrics); kind++)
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

// What an earlier event of a thread says about its next sample.
struct pending_sample {
	bool is_set;
	uint64_t time_ns;
	const char *label;
	const struct trace_stack *stack;
	uint64_t runnable_ns;
	uint64_t sampled_weight_ns;    // What the wait stands for, if it was sampled; else 0.
	bool is_ongoing;	       // The wait that the last Wait event describes goes on after its switch.
	struct trace_sample open_wait; // The last part of such a wait; without a thread if there is none.
};

// What METRIC_WAIT knows of a thread.
struct handle_waiter {
	bool has_events, is_contending;
	struct trace_sample open; // Its time is the wait's start. Zeroed if the thread is in none.
	uint64_t open_weight;	  // Of its last samples, whose wait has not ended.
};

struct sampling {
	struct trace *trace;
	const struct trace_scope *scope;
	struct metric metric;
	uint64_t period_ns;		// 0 if each sample says what it weighs.
	bool *types;			// For METRIC_EVENT, by index.
	struct pending_sample *pending; // By thread index.
	bool *samples_allocations;	// By process index.
	struct handle_waiter *waiters;	// By thread index.
	uint64_t *exits_ns;		// By process index; 0 if it runs on. Both are for METRIC_WAIT.
	struct throws throws;
	double carried_weight; // The fraction that rounding has left over.
	struct buffer text;
	trace_sample_visitor *visit;
	void *context;
};

static uint64_t weight_field(const struct trace_event *event, const char *name, uint64_t fallback)
{
	uint64_t weight = event_field_number(&event->description->schema, event->payload, name, fallback);
	return MIN(weight, MAX_WEIGHT);
}

// The one field of the universal provider's events.
static uint64_t universal_value(const struct trace_event *event)
{
	struct cursor payload = event->payload;
	uint64_t value = cursor_varint(&payload);
	return MIN(value, MAX_WEIGHT);
}

static const char *label_field(struct sampling *sampling, const struct trace_event *event, const char *name)
{
	const char *text = trace_event_text(sampling->trace, event, name);
	return *text ? text : NULL;
}

static const struct trace_stack *stack_of(struct sampling *sampling, const struct trace_event *event)
{
	return trace_detailed_stack_of(sampling->trace, event, sampling->metric.detail);
}

static const struct trace_request *request_of(struct sampling *sampling, const struct trace_event *event)
{
	bool is_wanted = sampling->metric.ignores_scope || sampling->metric.names_requests;
	return is_wanted ? trace_request_of(sampling->trace, event) : NULL;
}

static void emit(struct sampling *sampling, struct trace_sample *sample)
{
	const struct trace_scope *scope = sampling->scope;
	const struct trace_stack *whole = sample->stack;
	if (sampling->metric.starts_at_root)
		sample->stack = trace_scope_cut_stack(scope, whole);
	sampling->visit(sampling->context, sample);
	sample->stack = whole;
}

static int emit_instant(struct sampling *sampling, const struct trace_event *event, uint64_t weight, const char *label)
{
	struct trace_sample sample = { event->time_ns, weight,	      event->thread, stack_of(sampling, event),
				       .label = label, .event = event };
	if (trace_scope_has_stack(sampling->scope, sample.stack))
		emit(sampling, &sample);
	return 0;
}

static uint64_t scale_weight(struct sampling *sampling, uint64_t weight, double factor)
{
	double exact = MIN(weight * factor + sampling->carried_weight, (double)MAX_WEIGHT);
	sampling->carried_weight = exact - floor(exact);
	return exact;
}

// Takes a sample of any time, whose kind triage may have paused. What it stands in for are continuations at their own
// times, unless the order of time must be kept. Returns the weight that lies in the scope.
static uint64_t emit_with_stand_ins(struct sampling *sampling, struct trace_sample sample, bool is_wanted)
{
	if (!trace_scope_has_stack(sampling->scope, sample.stack))
		return 0;
	struct stand_in all[1 + MAX_STAND_INS] = { { sample.time_ns, 1 } };
	enum trace_need need = metrics[sampling->metric.kind].needs;
	size_t count =
		1 + trace_sampling_stand_ins(sampling->trace, need, sample.thread->process, sample.time_ns, all + 1);
	uint64_t own_weight = sample.weight, total = 0;
	for (size_t i = 0; i < count; i++) {
		if (!trace_scope_has_time(sampling->scope, all[i].time_ns))
			continue;
		sample.time_ns = sampling->metric.in_time_order ? all[0].time_ns : all[i].time_ns;
		sample.weight = i ? scale_weight(sampling, own_weight, all[i].count) : own_weight;
		sample.is_continuation = i > 0;
		total += sample.weight;
		if (is_wanted)
			emit(sampling, &sample);
	}
	return total;
}

// Takes a sample that ends at its time and lasts its weight. One that ends as the scope begins counts, with no weight.
static int emit_sampled_interval(struct sampling *sampling, struct trace_sample sample, double factor)
{
	const struct trace_scope *scope = sampling->scope;
	uint64_t start_ns = sample.time_ns - MIN(sample.weight, sample.time_ns);
	if (sample.time_ns < scope->from_ns || start_ns >= scope->to_ns)
		return 0;
	bool is_open = sample.is_ongoing;
	uint64_t beyond_ns = sample.time_ns - MIN(sample.time_ns, scope->to_ns);
	sample.time_ns -= beyond_ns;
	sample.weight = sample.time_ns - MAX(start_ns, scope->from_ns);
	sample.runnable_ns = MIN(sample.runnable_ns - MIN(sample.runnable_ns, beyond_ns), sample.weight);
	sample.is_ongoing |= beyond_ns > 0;
	if (!trace_scope_has_stack(scope, sample.stack))
		return 0;
	if (scope->stretch_count) {
		sample.weight = trace_scope_overlap_ns(scope, sample.time_ns - sample.weight, sample.time_ns);
		sample.runnable_ns = MIN(sample.runnable_ns, sample.weight);
		if (!sample.weight)
			return 0;
	}
	sample.length_ns = sample.weight;
	if (factor > 1) {
		sample.weight *= factor;
		sample.runnable_ns *= factor;
	}
	struct metric_findings *findings = sampling->metric.findings;
	if (findings) {
		findings->purposes[sample.purpose].weight += sample.weight;
		findings->purposes[sample.purpose].samples += !sample.is_continuation;
	}
	if (sample.purpose == PURPOSE_IDLE && sampling->metric.sets_idle_aside)
		return 0;
	if (sampling->waiters) {
		uint64_t *open_weight = &sampling->waiters[sample.thread->index].open_weight;
		*open_weight = is_open ? *open_weight + sample.weight : 0;
	}
	emit(sampling, &sample);
	return 0;
}

static int emit_interval(struct sampling *sampling, struct trace_sample sample)
{
	return emit_sampled_interval(sampling, sample, 1);
}

static int sample_cpu(void *context, const struct trace_event *event)
{
	struct sampling *sampling = context;
	return emit_instant(sampling, event, sampling->period_ns ?: universal_value(event) * NS_PER_MS, NULL);
}

// The runtime's sampler sleeps between its rounds and has to suspend every thread for each, so it keeps no rate, and
// slows down most when the app is busy. As in TraceEvent, a sample therefore lasts until its thread's next one.
static int sample_thread_time(void *context, const struct trace_event *event)
{
	struct sampling *sampling = context;
	struct pending_sample *last = &sampling->pending[event->thread->index];
	if (last->is_set)
		emit_interval(sampling, (struct trace_sample){ event->time_ns,
							       event->time_ns - MIN(last->time_ns, event->time_ns),
							       event->thread, .stack = last->stack });
	struct cursor payload = event->payload;
	last->is_set = cursor_u32(&payload) != THREAD_SAMPLE_ERROR;
	last->time_ns = event->time_ns;
	last->stack = stack_of(sampling, event);
	return 0;
}

// Nothing says how long a thread's last sample lasted. It counts, with no weight.
static void end_thread_time(void *context)
{
	struct sampling *sampling = context;
	const struct trace_contents *contents = trace_contents(sampling->trace);
	for (size_t i = 0; i < contents->thread_count; i++) {
		const struct pending_sample *last = &sampling->pending[i];
		if (last->is_set)
			emit_interval(sampling, (struct trace_sample){ last->time_ns, 0, contents->threads[i],
								       .stack = last->stack });
	}
}

static void classify(struct sampling *sampling, struct trace_sample *wait, const char *kind)
{
	struct wait_site site = wait_classify(&sampling->trace->classifier, wait->stack, wait->thread, kind);
	wait->purpose = site.purpose;
	wait->marks = site.marks;
}

// The runtime's own stacks end there, so waits of both sources add up in the same rows.
static const struct trace_stack *innermost_method(const struct trace_stack *stack)
{
	const struct trace_stack *node = stack;
	while (node && node->frame->kind != FRAME_MANAGED)
		node = node->caller;
	return node ?: stack;
}

static int sample_wait(void *context, const struct trace_event *event)
{
	struct sampling *sampling = context;
	struct pending_sample *pending = &sampling->pending[event->thread->index];
	if (event->type->role == ROLE_WAIT) {
		struct wait_fields *wait = &sampling->trace->last_wait;
		if (!wait->is_read || wait->ordinal != event->ordinal)
			*wait = (struct wait_fields){ .is_read = true,
						      .is_ongoing = trace_event_number(event, "Ongoing"),
						      .ordinal = event->ordinal,
						      .runnable_ns = trace_event_number(event, "RunnableNs"),
						      .weight_ns = weight_field(event, "WeightNs", 0),
						      .kind = label_field(sampling, event, "Kind") };
		pending->label = wait->kind;
		pending->is_ongoing = wait->is_ongoing;
		pending->runnable_ns = wait->runnable_ns;
		pending->sampled_weight_ns = wait->weight_ns;
		return 0;
	}
	const struct trace_sample *earlier = &pending->open_wait;
	struct trace_sample sample = {
		.time_ns = event->time_ns,
		.weight = nettrace_ticks_to_ns(trace_contents(sampling->trace)->header, universal_value(event)),
		.thread = event->thread,
		.stack = stack_of(sampling, event),
		.label = pending->label,
		.request = request_of(sampling, event),
		.is_continuation = earlier->thread && earlier->time_ns >= sampling->scope->from_ns,
		.is_ongoing = pending->is_ongoing,
		.runnable_ns = pending->runnable_ns,
	};
	classify(sampling, &sample, sample.label);
	double factor = (double)pending->sampled_weight_ns / MAX(sample.weight, 1);
	bool counts = sampling->metric.kind == METRIC_OFF_CPU ||
		      (sample.marks.on_handle && sample.runnable_ns < sample.weight &&
		       !sampling->waiters[event->thread->index].has_events);
	if (sampling->metric.kind == METRIC_WAIT) {
		sample.label = NULL;
		sample.stack = innermost_method(sample.stack);
	}
	if (counts && pending->is_ongoing)
		pending->open_wait = sample;
	else
		pending->open_wait.thread = NULL;
	pending->label = NULL;
	pending->is_ongoing = false;
	pending->runnable_ns = pending->sampled_weight_ns = 0;
	return counts ? emit_sampled_interval(sampling, sample, factor) : 0;
}

// A recorder that was killed could not write the last parts. Had such a wait ended within the trace, the trace would
// have its end, unless that was lost.
static void end_open_waits(void *context)
{
	struct sampling *sampling = context;
	const struct trace_contents *contents = trace_contents(sampling->trace);
	if (trace_has_role(sampling->trace, ROLE_RECORDING_ENDED) || contents->lost_count)
		return;
	for (size_t i = 0; i < contents->thread_count; i++) {
		struct trace_sample rest = sampling->pending[i].open_wait;
		if (!rest.thread || rest.thread->process->has_ended)
			continue;
		rest.is_continuation = rest.time_ns >= sampling->scope->from_ns;
		rest.weight = contents->duration_ns - rest.time_ns;
		rest.time_ns = contents->duration_ns;
		emit_interval(sampling, rest);
	}
}

static void end_handle_wait(struct sampling *sampling, struct handle_waiter *waiter, uint64_t end_ns, bool is_ongoing)
{
	struct trace_sample wait = waiter->open;
	waiter->open = (struct trace_sample){ 0 };
	if (!wait.thread || end_ns < wait.time_ns)
		return;
	wait.weight = end_ns - wait.time_ns;
	wait.time_ns = end_ns;
	wait.is_ongoing = is_ongoing;
	emit_interval(sampling, wait);
}

static void begin_handle_wait(struct sampling *sampling, struct handle_waiter *waiter, const struct trace_event *event)
{
	struct trace_sample wait = { event->time_ns, .thread = event->thread, .stack = stack_of(sampling, event) };
	waiter->has_events |= wait.stack || !trace_has_role(sampling->trace, ROLE_SWITCH_IN);
	if (!waiter->has_events)
		return;
	classify(sampling, &wait, NULL);
	wait.stack = innermost_method(wait.stack);
	// The runtime's own stacks lack its native frames, so that of a Monitor can end in the app.
	wait.marks.on_monitor |= waiter->is_contending;
	wait.purpose = wait.marks.on_monitor ? PURPOSE_LOCK : wait.purpose ?: PURPOSE_HANDLE;
	waiter->open =
		trace_scope_has_event(sampling->scope, sampling->trace, event) ? wait : (struct trace_sample){ 0 };
}

static int sample_handle_wait(void *context, const struct trace_event *event)
{
	struct sampling *sampling = context;
	struct handle_waiter *waiter = &sampling->waiters[event->thread->index];
	enum event_role role = event->type->role;
	if (role == ROLE_HANDLE_WAIT_START)
		begin_handle_wait(sampling, waiter, event);
	else if (role == ROLE_HANDLE_WAIT_STOP)
		end_handle_wait(sampling, waiter, event->time_ns, false);
	else if (role == ROLE_CONTENTION_START || role == ROLE_CONTENTION_STOP)
		waiter->is_contending = role == ROLE_CONTENTION_START;
	else if (role == ROLE_PROCESS_EXIT)
		sampling->exits_ns[event->thread->process->index] = event->time_ns;
	else if (trace_scope_has_event(sampling->scope, sampling->trace, event))
		sample_wait(sampling, event);
	return 0;
}

static void end_handle_waits(void *context)
{
	struct sampling *sampling = context;
	const struct trace_contents *contents = trace_contents(sampling->trace);
	end_open_waits(sampling);
	for (size_t i = 0; i < contents->thread_count; i++) {
		uint64_t exit_ns = sampling->exits_ns[contents->threads[i]->process->index];
		end_handle_wait(sampling, &sampling->waiters[i], exit_ns ?: contents->duration_ns, true);
		if (sampling->metric.findings)
			sampling->metric.findings->open_weight += sampling->waiters[i].open_weight;
	}
}

static void add_doubt(const struct sampling *sampling, uint64_t weight, const char *caveat)
{
	struct metric_findings *findings = sampling->metric.findings;
	if (findings) {
		findings->doubtful_weight += weight;
		findings->caveat = caveat;
	}
}

static int sample_allocation(void *context, const struct trace_event *event)
{
	struct sampling *sampling = context;
	bool *samples_allocations = &sampling->samples_allocations[event->thread->process->index];
	uint64_t bytes;
	if (!trace_allocation_bytes(event, samples_allocations, &bytes))
		return 0;
	struct cursor kind = event->payload; // A tick has its amount first.
	cursor_skip(&kind, event->type->role == ROLE_ALLOCATION_TICK ? sizeof(uint32_t) : 0);
	struct trace_sample sample = { event->time_ns,
				       bytes,
				       event->thread,
				       stack_of(sampling, event),
				       .label = label_field(sampling, event, "TypeName"),
				       .is_large_object = cursor_u32(&kind) == ALLOCATION_KIND_LARGE };
	bytes = emit_with_stand_ins(sampling, sample, true);
	if (bytes && event->type->role == ROLE_ALLOCATION_TICK)
		add_doubt(
			sampling, bytes,
			"AllocationTick fires at a fixed count of bytes. Each process's total is right, and each stack "
			"shown did allocate; but where allocations take turns, one can get the others' shares. On .NET "
			"10 "
			"and later, --profile allocations has no such bias.");
	return 0;
}

// It sees the events outside the scope too, since a rethrow is told by the throw before it.
static int sample_exception(void *context, const struct trace_event *event)
{
	struct sampling *sampling = context;
	struct trace_throw thrown = trace_throw_of(&sampling->throws, event, stack_of(sampling, event));
	if (!trace_scope_has_event(sampling->scope, sampling->trace, event))
		return 0;
	bool is_wanted = thrown.is_rethrow == (sampling->metric.kind == METRIC_RETHROWS);
	const char *type = is_wanted ? exception_event_type(&sampling->text, event->payload) : "";
	struct trace_sample sample = { event->time_ns, 1, event->thread, thrown.stack,
				       .label = *type ? trace_keep_text(sampling->trace, type) : NULL };
	uint64_t count = emit_with_stand_ins(sampling, sample, is_wanted);
	if (sampling->metric.findings && thrown.is_rethrow)
		sampling->metric.findings->rethrows += count;
	if (thrown.is_uncertain && count)
		add_doubt(
			sampling, count,
			"An exception whose stack is missing or has no names counts as thrown, but may be a rethrow by "
			"await.");
	return 0;
}

// The start has the stack, and the stop the duration.
static int sample_contention(void *context, const struct trace_event *event)
{
	struct sampling *sampling = context;
	struct pending_sample *pending = &sampling->pending[event->thread->index];
	if (event->type->role == ROLE_CONTENTION_START) {
		*pending = (struct pending_sample){ true, event->time_ns, .stack = stack_of(sampling, event) };
		return 0;
	}
	uint64_t since_start_ns = pending->is_set ? event->time_ns - MIN(pending->time_ns, event->time_ns) : 0;
	struct trace_sample sample = { event->time_ns, weight_field(event, "DurationNs", 0) ?: since_start_ns,
				       event->thread, .stack = pending->stack ?: stack_of(sampling, event),
				       .request = request_of(sampling, event) };
	*pending = (struct pending_sample){ 0 };
	return emit_interval(sampling, sample);
}

static int sample_any_event(void *context, const struct trace_event *event)
{
	return emit_instant(context, event, 1, NULL);
}

static void sampling_destroy(void *context)
{
	struct sampling *sampling = context;
	free(sampling->types);
	free(sampling->pending);
	free(sampling->waiters);
	free(sampling->exits_ns);
	free(sampling->samples_allocations);
	throws_free(&sampling->throws);
	buffer_free(&sampling->text);
	free(sampling);
}

// Only rec-trace is known to state its true period. Its samples' values are whole milliseconds, and so less exact.
static uint64_t stated_period_ns(const struct trace *trace)
{
	const char *text =
		trace_header_value(trace, "Recorder") ? trace_header_value(trace, "ExpectedCPUSamplingRate") : NULL;
	uint64_t period_ns = text ? strtoull(text, NULL, 10) : 0;
	return MIN(period_ns, MAX_WEIGHT);
}

void metric_listen(struct trace_scan *scan, const struct metric *metric, trace_sample_visitor *visit, void *context)
{
	static trace_event_visitor *const samplers[] = {
		[METRIC_CPU] = sample_cpu,
		[METRIC_OFF_CPU] = sample_wait,
		[METRIC_ALLOC] = sample_allocation,
		[METRIC_EXCEPTIONS] = sample_exception,
		[METRIC_CONTENTION] = sample_contention,
		[METRIC_WAIT] = sample_handle_wait,
		[METRIC_RETHROWS] = sample_exception,
		[METRIC_EVENT] = sample_any_event,
	};
	const struct trace_contents *contents = trace_contents(scan->trace);
	struct sampling *sampling = xmalloc(sizeof(*sampling));
	*sampling = (struct sampling){ .trace = scan->trace,
				       .scope = scan->scope,
				       .metric = *metric,
				       .period_ns = stated_period_ns(scan->trace),
				       .pending = xcalloc(contents->thread_count + 1, sizeof(*sampling->pending)),
				       .samples_allocations = xcalloc(contents->process_count + 1, sizeof(bool)),
				       .visit = visit,
				       .context = context };
	struct trace_listener listener = {
		.visit = samplers[metric->kind],
		.context = sampling,
		.takes_all_times = metric->kind == METRIC_ALLOC || metric->kind == METRIC_OFF_CPU ||
				   metric->kind == METRIC_CONTENTION,
		.takes_all_threads = metric->of_all_threads,
		.takes_file_order = !metric->in_time_order,
		.end = metric->kind == METRIC_OFF_CPU ? end_open_waits : NULL,
		.release = sampling_destroy,
	};
	if (metric->kind == METRIC_EVENT) {
		listener.types = sampling->types = xcalloc(contents->type_count + 1, sizeof(*sampling->types));
		for (size_t i = 0; i < contents->type_count; i++)
			sampling->types[i] = trace_event_type_is_named(contents->types[i], metric->name);
	} else if (metric_is_wall_clock(scan->trace, metric)) {
		listener.roles = ROLE_BIT(ROLE_THREAD_SAMPLE);
		listener.visit = sample_thread_time;
		listener.end = end_thread_time;
		listener.takes_all_times = true;
	} else if (metric->kind == METRIC_CPU) {
		listener.roles = ROLE_BIT(ROLE_CPU_SAMPLE); // The thread samples only repeat these.
	} else {
		listener.roles =
			trace_need_info(metrics[metric->kind].needs)->roles | metrics[metric->kind].preceding_roles;
	}
	if (metric->kind == METRIC_WAIT) {
		sampling->waiters = xcalloc(contents->thread_count + 1, sizeof(*sampling->waiters));
		sampling->exits_ns = xcalloc(contents->process_count + 1, sizeof(*sampling->exits_ns));
		listener.end = end_handle_waits;
	}
	if (listener.visit == sample_exception || metric->kind == METRIC_WAIT) {
		listener.takes_all_times = listener.takes_all_threads = true;
		listener.takes_file_order = false;
	}
	if (metric->ignores_scope) {
		static const struct trace_scope all_times = { .to_ns = UINT64_MAX };
		sampling->scope = &all_times;
		listener.takes_all_times = listener.takes_all_threads = true;
	}
	trace_scan_add(scan, listener);
}
