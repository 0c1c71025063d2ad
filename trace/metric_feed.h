// For the files that make a metric's samples from events: the way of a sample to its visitor, on which the scope
// selects and clips it, and it is scaled for what a recording left out.
#pragma once
#include "trace/metric.h"

// Far above any true weight, and low enough that sums of damaged ones seldom wrap.
#define METRIC_MAX_WEIGHT (UINT64_C(1) << 52)

struct metric_feed {
	struct trace *trace;
	const struct trace_scope *scope;
	struct metric metric;
	trace_sample_visitor *visit;
	void *context;
	double carried_weight; // The fraction that rounding has left over.
};

// Each metric has one, in its row of the table in metric.c. It copies the feed into a state of its own, and sets the
// listener's visit, context and release. The listener comes with the roles of the metric's first need, and in the order
// that the metric asks for.
metric_source metric_source_cpu, metric_source_off_cpu, metric_source_wait, metric_source_alloc, metric_source_live,
	metric_source_exceptions, metric_source_contention, metric_source_event;

metric_source metric_source_native_live, metric_source_await;

// Each of these takes a sample whose thread is in the scope.
// An event within the scope's times.
void metric_feed_instant(struct metric_feed *feed, const struct trace_event *event, uint64_t weight, const char *label);
// A sample of any time, whose kind triage may have paused. What it stands in for are continuations at their own times,
// unless the order of time must be kept. Returns the weight that lies in the scope, also if it is not wanted.
uint64_t metric_feed_with_stand_ins(struct metric_feed *feed, struct trace_sample sample, bool is_wanted);
// A sample of any time, which ends at its time and lasts its weight. One that ends as the scope begins counts, with no
// weight. Returns the weight that the visitor got.
uint64_t metric_feed_interval(struct metric_feed *feed, struct trace_sample sample);
// The same for one that stands for `factor` times its length.
uint64_t metric_feed_sampled_interval(struct metric_feed *feed, struct trace_sample sample, double factor);
// Notes a caveat on that much of the weight, for the metric's findings.
void metric_feed_doubt(const struct metric_feed *feed, uint64_t weight, const char *caveat);

static inline const struct trace_stack *metric_feed_stack(const struct metric_feed *feed,
							  const struct trace_event *event)
{
	return trace_detailed_stack_of(feed->trace, event, feed->metric.detail);
}

// For a sample's request; NULL unless the metric asks for it.
const struct trace_request *metric_feed_request(const struct metric_feed *feed, const struct trace_event *event);
// A field of text as a sample's label; NULL if it is empty.
const char *metric_feed_label(const struct metric_feed *feed, const struct trace_event *event, const char *name);
uint64_t metric_weight_field(const struct trace_event *event, const char *name, uint64_t fallback);
// The one field of the universal provider's events.
uint64_t metric_universal_value(const struct trace_event *event);
