// The metrics `exceptions` and `rethrows`.
#include "events/exception_events.h"
#include "trace/exceptions.h"
#include "trace/metric_feed.h"

struct exception_metric {
	struct metric_feed feed;
	struct throws throws;
	struct buffer text;
};

// It sees the events outside the scope too, since a rethrow is told by the throw before it.
static int sample_exception(void *context, const struct trace_event *event)
{
	struct exception_metric *state = context;
	struct trace_throw thrown = trace_throw_of(&state->throws, event, metric_feed_stack(&state->feed, event));
	if (!trace_scope_has_event(state->feed.scope, state->feed.trace, event))
		return 0;
	bool is_wanted = thrown.is_rethrow == (state->feed.metric.kind == METRIC_RETHROWS);
	const char *type = is_wanted ? exception_event_type(&state->text, event->payload) : "";
	struct trace_sample sample = { event->time_ns, 1, event->thread, thrown.stack,
				       .label = *type ? trace_keep_text(state->feed.trace, type) : NULL };
	uint64_t count = metric_feed_with_stand_ins(&state->feed, sample, is_wanted);
	if (state->feed.metric.findings && thrown.is_rethrow)
		state->feed.metric.findings->rethrows += count;
	if (thrown.is_uncertain && count)
		metric_feed_doubt(
			&state->feed, count,
			"An exception whose stack is missing or has no names counts as thrown, but may be a rethrow by "
			"await.");
	return 0;
}

static void exception_metric_destroy(void *context)
{
	struct exception_metric *state = context;
	throws_free(&state->throws);
	buffer_free(&state->text);
	free(state);
}

void metric_source_exceptions(const struct metric_feed *feed, struct trace_listener *listener)
{
	struct exception_metric *state = xcalloc(1, sizeof(*state));
	state->feed = *feed;
	listener->context = state;
	listener->release = exception_metric_destroy;
	listener->visit = sample_exception;
	listener->takes_all_times = listener->takes_all_threads = true;
	listener->takes_file_order = false;
}
