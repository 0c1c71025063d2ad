// The metric `contention`.
#include "trace/metric_feed.h"

struct contention_start {
	bool is_set;
	uint64_t time_ns;
	const struct trace_stack *stack;
};

struct contention_metric {
	struct metric_feed feed;
	struct contention_start pending[]; // By thread index.
};

// The start has the stack, and the stop the duration.
static int sample_contention(void *context, const struct trace_event *event)
{
	struct contention_metric *state = context;
	struct contention_start *pending = &state->pending[event->thread->index];
	if (event->type->role == ROLE_CONTENTION_START) {
		*pending = (struct contention_start){ true, event->time_ns,
						      .stack = metric_feed_stack(&state->feed, event) };
		return 0;
	}
	if (trace_has_hole_between(event->thread->process, pending->time_ns, event->time_ns))
		*pending = (struct contention_start){ 0 };
	uint64_t since_start_ns = pending->is_set ? event->time_ns - MIN(pending->time_ns, event->time_ns) : 0;
	struct trace_sample sample = { event->time_ns, metric_weight_field(event, "DurationNs", 0) ?: since_start_ns,
				       event->thread, .stack = pending->stack ?: metric_feed_stack(&state->feed, event),
				       .request = metric_feed_request(&state->feed, event) };
	*pending = (struct contention_start){ 0 };
	metric_feed_interval(&state->feed, sample);
	return 0;
}

void metric_source_contention(const struct metric_feed *feed, struct trace_listener *listener)
{
	size_t threads = trace_contents(feed->trace)->thread_count;
	struct contention_metric *state = xcalloc(1, sizeof(*state) + threads * sizeof(*state->pending));
	state->feed = *feed;
	listener->context = state;
	listener->release = free;
	listener->roles |= ROLE_BIT(ROLE_CONTENTION_START);
	listener->visit = sample_contention;
	listener->takes_all_times = true;
}
