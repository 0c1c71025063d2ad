#include "trace/metric_feed.h"

#include <math.h>

#include "nettrace-reader/event_text.h"
#include "trace/sampling.h"

uint64_t metric_weight_field(const struct trace_event *event, const char *name, uint64_t fallback)
{
	uint64_t weight = event_field_number(&event->description->schema, event->payload, name, fallback);
	return MIN(weight, METRIC_MAX_WEIGHT);
}

uint64_t metric_universal_value(const struct trace_event *event)
{
	struct cursor payload = event->payload;
	uint64_t value = cursor_varint(&payload);
	return MIN(value, METRIC_MAX_WEIGHT);
}

const char *metric_feed_label(const struct metric_feed *feed, const struct trace_event *event, const char *name)
{
	const char *text = trace_event_text(feed->trace, event, name);
	return *text ? text : NULL;
}

const struct trace_request *metric_feed_request(const struct metric_feed *feed, const struct trace_event *event)
{
	bool is_wanted = feed->metric.ignores_scope || feed->metric.names_requests;
	return is_wanted ? trace_request_of(feed->trace, event) : NULL;
}

static void emit(struct metric_feed *feed, struct trace_sample *sample)
{
	const struct trace_scope *scope = feed->scope;
	const struct trace_stack *whole = sample->stack;
	if (feed->metric.starts_at_root)
		sample->stack = trace_scope_cut_stack(scope, whole);
	feed->visit(feed->context, sample);
	sample->stack = whole;
}

void metric_feed_instant(struct metric_feed *feed, const struct trace_event *event, uint64_t weight, const char *label)
{
	struct trace_sample sample = { event->time_ns, weight,	      event->thread, metric_feed_stack(feed, event),
				       .label = label, .event = event };
	if (trace_scope_has_stack(feed->scope, sample.stack))
		emit(feed, &sample);
}

static uint64_t scale_weight(struct metric_feed *feed, uint64_t weight, double factor)
{
	double exact = MIN(weight * factor + feed->carried_weight, (double)METRIC_MAX_WEIGHT);
	feed->carried_weight = exact - floor(exact);
	return exact;
}

uint64_t metric_feed_with_stand_ins(struct metric_feed *feed, struct trace_sample sample, bool is_wanted)
{
	if (!trace_scope_has_stack(feed->scope, sample.stack))
		return 0;
	struct stand_in all[1 + MAX_STAND_INS] = { { sample.time_ns, 1 } };
	enum trace_need need = metric_info(feed->metric.kind)->needs;
	size_t count = 1 + trace_sampling_stand_ins(feed->trace, need, sample.thread->process, sample.time_ns, all + 1);
	uint64_t own_weight = sample.weight, total = 0;
	for (size_t i = 0; i < count; i++) {
		if (!trace_scope_has_time(feed->scope, all[i].time_ns))
			continue;
		sample.time_ns = feed->metric.in_time_order ? all[0].time_ns : all[i].time_ns;
		sample.weight = i ? scale_weight(feed, own_weight, all[i].count) : own_weight;
		sample.is_continuation = i > 0;
		total += sample.weight;
		if (is_wanted)
			emit(feed, &sample);
	}
	return total;
}

uint64_t metric_feed_sampled_interval(struct metric_feed *feed, struct trace_sample sample, double factor)
{
	const struct trace_scope *scope = feed->scope;
	// It may have begun before its file did.
	uint64_t start_ns = MAX(sample.time_ns - MIN(sample.weight, sample.time_ns),
				trace_covered_since(sample.thread->process, sample.time_ns));
	if (sample.time_ns < scope->from_ns || start_ns >= scope->to_ns)
		return 0;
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
	struct metric_findings *findings = feed->metric.findings;
	if (findings) {
		findings->purposes[sample.purpose].weight += sample.weight;
		findings->purposes[sample.purpose].samples += !sample.is_continuation;
	}
	if (sample.purpose == PURPOSE_IDLE && feed->metric.sets_idle_aside)
		return 0;
	emit(feed, &sample);
	return sample.weight;
}

uint64_t metric_feed_interval(struct metric_feed *feed, struct trace_sample sample)
{
	return metric_feed_sampled_interval(feed, sample, 1);
}

void metric_feed_doubt(const struct metric_feed *feed, uint64_t weight, const char *caveat)
{
	struct metric_findings *findings = feed->metric.findings;
	if (findings) {
		findings->doubtful_weight += weight;
		findings->caveat = caveat;
	}
}
