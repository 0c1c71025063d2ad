// An event's name as a metric: each event weighs 1.
#include "trace/metric_feed.h"

struct event_metric {
	struct metric_feed feed;
	bool types[]; // By index.
};

static int sample_event(void *context, const struct trace_event *event)
{
	struct event_metric *state = context;
	metric_feed_instant(&state->feed, event, 1, NULL);
	return 0;
}

void metric_source_event(const struct metric_feed *feed, struct trace_listener *listener)
{
	const struct trace_contents *contents = trace_contents(feed->trace);
	struct event_metric *state = xcalloc(1, sizeof(*state) + contents->type_count * sizeof(bool));
	state->feed = *feed;
	for (size_t i = 0; i < contents->type_count; i++)
		state->types[i] = trace_event_type_is_named(contents->types[i], feed->metric.name);
	listener->context = state;
	listener->release = free;
	listener->types = state->types;
	listener->visit = sample_event;
}
