// The metric `await`.
#include "trace/awaits.h"
#include "trace/metric_feed.h"

struct await_metric {
	struct metric_feed feed;
	const char *labels[AWAIT_KIND_COUNT];
};

static void add_await(void *context, const struct trace_await *await)
{
	struct await_metric *state = context;
	struct trace_sample sample = { await->end_ns,
				       await->end_ns - await->begin_ns,
				       await->thread,
				       await->stack,
				       state->labels[await->kind],
				       .is_continuation = await->is_stand_in,
				       .request = await->request,
				       .is_ongoing = await->is_open };
	uint64_t weight = metric_feed_sampled_interval(&state->feed, sample, await->factor);
	struct metric_findings *findings = state->feed.metric.findings;
	if (!findings)
		return;
	findings->open_weight += await->is_open ? weight : 0;
	findings->earlier_weight += await->began_before ? weight : 0;
	findings->inferred_line_weight += await->is_line_inferred ? weight : 0;
}

void metric_source_await(const struct metric_feed *feed, struct trace_listener *listener)
{
	struct await_metric *state = xcalloc(1, sizeof(*state));
	state->feed = *feed;
	for (enum await_kind kind = 0; kind < AWAIT_KIND_COUNT; kind++)
		state->labels[kind] = trace_keep_text(feed->trace, await_kind_name(kind));
	*listener = awaits_listener(feed->trace, feed->scope, feed->metric.detail, add_await, state, free);
}
