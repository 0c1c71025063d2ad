// The metrics `off-cpu` and `wait`, which pair each of the kernel's waits with its description, and the runtime's
// starts with their stops.
#include "trace/metric_feed.h"
#include "trace/model.h"

// What a Wait event says about its thread's next switch.
struct pending_wait {
	const char *label;
	uint64_t runnable_ns;
	uint64_t sampled_weight_ns;    // What the wait stands for, if it was sampled; else 0.
	bool is_ongoing;	       // The wait goes on after its switch.
	struct trace_sample open_wait; // The last part of such a wait; without a thread if there is none.
	const struct recorded_file *open_file;
};

// What METRIC_WAIT knows of a thread.
struct handle_waiter {
	bool has_events, is_contending;
	struct trace_sample open; // Its time is the wait's start. Zeroed if the thread is in none.
	uint64_t open_weight;	  // Of its last samples, whose wait has not ended.
};

struct wait_metric {
	struct metric_feed feed;
	struct pending_wait *pending;  // By thread index.
	struct handle_waiter *waiters; // By thread index.
	uint64_t *exits_ns;	       // By process index; 0 if it runs on. Both are for METRIC_WAIT.
};

static void feed_wait(struct wait_metric *waits, struct trace_sample wait, double factor)
{
	uint64_t weight = metric_feed_sampled_interval(&waits->feed, wait, factor);
	if (waits->waiters && weight) {
		uint64_t *open_weight = &waits->waiters[wait.thread->index].open_weight;
		*open_weight = wait.is_ongoing ? *open_weight + weight : 0;
	}
}

static void classify(struct wait_metric *waits, const struct trace_event *event, struct trace_sample *wait,
		     const char *kind)
{
	struct trace *trace = waits->feed.trace;
	const struct trace_stack *stack =
		trace_infers_callers(trace) ? trace_thread_stack_of(trace, event, STACK_OF_FUNCTIONS) : wait->stack;
	struct wait_site site = wait_classify(&trace->classifier, stack, wait->thread, kind);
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
	struct wait_metric *waits = context;
	struct pending_wait *pending = &waits->pending[event->thread->index];
	if (event->type->role == ROLE_WAIT) {
		struct wait_fields *wait = &waits->feed.trace->last_wait;
		if (!wait->is_read || wait->ordinal != event->ordinal)
			*wait = (struct wait_fields){ .is_read = true,
						      .is_ongoing = trace_event_number(event, "Ongoing"),
						      .ordinal = event->ordinal,
						      .runnable_ns = trace_event_number(event, "RunnableNs"),
						      .weight_ns = metric_weight_field(event, "WeightNs", 0),
						      .kind = metric_feed_label(&waits->feed, event, "Kind") };
		pending->label = wait->kind;
		pending->is_ongoing = wait->is_ongoing;
		pending->runnable_ns = wait->runnable_ns;
		pending->sampled_weight_ns = wait->weight_ns;
		return 0;
	}
	const struct trace_sample *earlier = &pending->open_wait;
	struct trace_sample sample = {
		.time_ns = event->time_ns,
		.weight = recorded_file_ticks_to_ns(event->file, metric_universal_value(event)),
		.thread = event->thread,
		.stack = metric_feed_stack(&waits->feed, event),
		.label = pending->label,
		.request = metric_feed_request(&waits->feed, event),
		.is_continuation = earlier->thread && earlier->time_ns >= waits->feed.scope->from_ns,
		.is_ongoing = pending->is_ongoing,
		.runnable_ns = pending->runnable_ns,
	};
	classify(waits, event, &sample, sample.label);
	double factor = (double)pending->sampled_weight_ns / MAX(sample.weight, 1);
	bool counts = waits->feed.metric.kind == METRIC_OFF_CPU ||
		      (sample.marks.on_handle && sample.runnable_ns < sample.weight &&
		       !waits->waiters[event->thread->index].has_events);
	if (waits->feed.metric.kind == METRIC_WAIT) {
		sample.label = NULL;
		sample.stack = innermost_method(sample.stack);
	}
	if (counts && pending->is_ongoing)
		pending->open_wait = sample;
	else
		pending->open_wait.thread = NULL;
	pending->open_file = event->file;
	pending->label = NULL;
	pending->is_ongoing = false;
	pending->runnable_ns = pending->sampled_weight_ns = 0;
	if (counts)
		feed_wait(waits, sample, factor);
	return 0;
}

// A recorder that was killed could not write the last parts. Had such a wait ended within the trace, the trace would
// have its end, unless that was lost.
static void end_open_wait(struct wait_metric *waits, struct pending_wait *pending)
{
	struct trace_sample rest = pending->open_wait;
	pending->open_wait.thread = NULL;
	if (!rest.thread || pending->open_file->has_ended || trace_contents(waits->feed.trace)->lost_count ||
	    (rest.thread->process->has_ended && rest.thread->process->life.end_ns <= pending->open_file->end_ns))
		return;
	rest.is_continuation = rest.time_ns >= waits->feed.scope->from_ns;
	rest.weight = pending->open_file->end_ns - MIN(rest.time_ns, pending->open_file->end_ns);
	rest.time_ns += rest.weight;
	feed_wait(waits, rest, 1);
}

static void end_handle_wait(struct wait_metric *waits, struct handle_waiter *waiter, uint64_t end_ns, bool is_ongoing)
{
	struct trace_sample wait = waiter->open;
	waiter->open = (struct trace_sample){ 0 };
	if (!wait.thread || end_ns < wait.time_ns)
		return;
	wait.weight = end_ns - wait.time_ns;
	wait.time_ns = end_ns;
	wait.is_ongoing = is_ongoing;
	feed_wait(waits, wait, 1);
}

static void begin_handle_wait(struct wait_metric *waits, struct handle_waiter *waiter, const struct trace_event *event)
{
	struct trace_sample wait = { event->time_ns, .thread = event->thread,
				     .stack = metric_feed_stack(&waits->feed, event) };
	waiter->has_events |= wait.stack || !trace_has_role(waits->feed.trace, ROLE_SWITCH_IN);
	if (!waiter->has_events)
		return;
	classify(waits, event, &wait, NULL);
	wait.stack = innermost_method(wait.stack);
	// The runtime's own stacks lack its native frames, so that of a Monitor can end in the app.
	wait.marks.on_monitor |= waiter->is_contending;
	wait.purpose = wait.marks.on_monitor ? PURPOSE_LOCK : wait.purpose ?: PURPOSE_HANDLE;
	waiter->open =
		trace_scope_has_event(waits->feed.scope, waits->feed.trace, event) ? wait : (struct trace_sample){ 0 };
}

static int sample_handle_wait(void *context, const struct trace_event *event)
{
	struct wait_metric *waits = context;
	struct handle_waiter *waiter = &waits->waiters[event->thread->index];
	enum event_role role = event->type->role;
	if (role == ROLE_HANDLE_WAIT_START)
		begin_handle_wait(waits, waiter, event);
	else if (role == ROLE_HANDLE_WAIT_STOP)
		end_handle_wait(waits, waiter, event->time_ns, false);
	else if (role == ROLE_CONTENTION_START || role == ROLE_CONTENTION_STOP)
		waiter->is_contending = role == ROLE_CONTENTION_START;
	else if (role == ROLE_PROCESS_EXIT)
		waits->exits_ns[event->thread->process->index] = event->time_ns;
	else if (trace_scope_has_event(waits->feed.scope, waits->feed.trace, event))
		sample_wait(waits, event);
	return 0;
}

// Without a host, those of all.
static void cut_waits(void *context, const struct trace_host *host, uint64_t time_ns)
{
	struct wait_metric *waits = context;
	const struct trace_contents *contents = trace_contents(waits->feed.trace);
	for (size_t i = 0; i < contents->thread_count; i++) {
		const struct trace_process *process = contents->threads[i]->process;
		if (host && process->host != host)
			continue;
		end_open_wait(waits, &waits->pending[i]);
		if (!waits->waiters)
			continue;
		end_handle_wait(waits, &waits->waiters[i], waits->exits_ns[process->index] ?: time_ns, true);
		if (waits->feed.metric.findings)
			waits->feed.metric.findings->open_weight += waits->waiters[i].open_weight;
		waits->waiters[i].open_weight = 0;
	}
}

static void end_waits(void *context)
{
	struct wait_metric *waits = context;
	cut_waits(waits, NULL, trace_contents(waits->feed.trace)->duration_ns);
}

static void wait_metric_destroy(void *context)
{
	struct wait_metric *waits = context;
	free(waits->pending);
	free(waits->waiters);
	free(waits->exits_ns);
	free(waits);
}

void metric_source_off_cpu(const struct metric_feed *feed, struct trace_listener *listener)
{
	struct wait_metric *waits = xcalloc(1, sizeof(*waits));
	waits->feed = *feed;
	waits->pending = xcalloc(trace_contents(feed->trace)->thread_count + 1, sizeof(*waits->pending));
	listener->context = waits;
	listener->release = wait_metric_destroy;
	listener->roles |= ROLE_BIT(ROLE_WAIT);
	listener->visit = sample_wait;
	listener->cut = cut_waits;
	listener->end = end_waits;
	listener->takes_all_times = true;
}

void metric_source_wait(const struct metric_feed *feed, struct trace_listener *listener)
{
	const struct trace_contents *contents = trace_contents(feed->trace);
	metric_source_off_cpu(feed, listener);
	struct wait_metric *waits = listener->context;
	waits->waiters = xcalloc(contents->thread_count + 1, sizeof(*waits->waiters));
	waits->exits_ns = xcalloc(contents->process_count + 1, sizeof(*waits->exits_ns));
	listener->roles |= ROLE_BIT(ROLE_HANDLE_WAIT_START) | ROLE_BIT(ROLE_HANDLE_WAIT_STOP) |
			   ROLE_BIT(ROLE_CONTENTION_START) | ROLE_BIT(ROLE_CONTENTION_STOP) |
			   ROLE_BIT(ROLE_PROCESS_EXIT);
	listener->visit = sample_handle_wait;
	listener->takes_all_threads = true;
	listener->takes_file_order = false;
}
