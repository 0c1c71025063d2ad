#include "analysis/wait_report.h"

#include "analysis/command.h"
#include "base/time_units.h"

#define LEAST_NOTABLE_BLOCKING_NS (100 * NS_PER_MS)
#define NOTABLE_BLOCKING_RATIO 3

// A thread of the app's own that waits for a signal is more often between jobs than held up.
static void add_blocking(void *context, const struct trace_sample *wait)
{
	if (wait->purpose == PURPOSE_TASK || (wait->purpose == PURPOSE_LOCK && !wait->marks.on_monitor) ||
	    (wait->purpose == PURPOSE_HANDLE && wait->marks.on_pool_thread))
		((struct wait_report *)context)->blocked_ns += wait->weight;
}

void wait_report_listen(struct wait_report *report, struct trace_scan *scan, const struct metric *metric)
{
	if (metric->kind == METRIC_CONTENTION)
		metric_listen(scan, &(struct metric){ .kind = METRIC_WAIT }, add_blocking, report);
}

static void put_blocking(const struct wait_report *report, const struct trace_scan *scan, uint64_t contention_ns,
			 struct result *result)
{
	if (trace_scope_recorded(scan->trace, NEED_WAITS | NEED_WAIT_HANDLES, scan->scope) != RECORDED_YES) {
		result_put(&result->root, "blockedMs", VALUE_NULL);
		result_show_line(result,
				 VALUE_TEXT("Blocking on tasks and wait handles is no contention. The trace shows "
					    "none of it; --off-cpu records it."));
		return;
	}
	struct result_value *blocked = result_put(&result->root, "blockedMs", VALUE_TIME(report->blocked_ns));
	if (report->blocked_ns < LEAST_NOTABLE_BLOCKING_NS ||
	    report->blocked_ns / NOTABLE_BLOCKING_RATIO < contention_ns)
		return;
	CLEANUP(freep) char *next = NEXT_COMMAND(scan, "report", "-m", "wait", "--lines");
	result_warn(result, SENTENCE("Threads spent far longer blocking on tasks and wait handles, {}, which is no "
				     "contention. See: {}",
				     *blocked, VALUE_TEXT(next)));
}

static void put_purposes(const struct metric *metric, uint64_t weight, struct result *result)
{
	static const struct result_column columns[] = {
		{ "share", "Share", 8 }, { "weight", NULL, 10 }, { "title", "What the threads were doing", 0 }, { 0 }
	};
	struct sample_sum sums[PURPOSE_COUNT];
	memcpy(sums, metric->findings->purposes, sizeof(sums));
	struct sample_sum idle = metric->sets_idle_aside ? sums[PURPOSE_IDLE] : (struct sample_sum){ 0 };
	result_put(&result->root, "idleWeight", VALUE_NANOSECONDS(idle.weight));
	if (idle.weight) {
		result_show_line(result,
				 SENTENCE("Idle threads are set aside: {} in {} wait{s}. --idle counts them too.",
					  VALUE_NANOSECONDS(idle.weight), VALUE_COUNT(idle.samples)));
		sums[PURPOSE_IDLE].weight = 0;
	}
	struct result_value *table = result_put(&result->root, "byPurpose", VALUE_LIST);
	for (;;) {
		enum wait_purpose heaviest = 0;
		for (enum wait_purpose purpose = 0; purpose < PURPOSE_COUNT; purpose++)
			heaviest = sums[purpose].weight > sums[heaviest].weight ? purpose : heaviest;
		if (!sums[heaviest].weight)
			break;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "name", VALUE_TEXT(wait_purpose_name(heaviest)));
		result_put(row, "weight", VALUE_NANOSECONDS(sums[heaviest].weight));
		result_put(row, "samples", VALUE_COUNT(sums[heaviest].samples));
		result_put_text_only(row, "share", VALUE_SHARE(sums[heaviest].weight, weight));
		result_put_text_only(row, "title", VALUE_TEXT(wait_purpose_description(heaviest)));
		sums[heaviest].weight = 0;
	}
	result_show_table(result, table, columns, SIZE_MAX);
}

static void put_awaits(const struct trace_scan *scan, const struct metric *metric, uint64_t weight,
		       struct result *result)
{
	const struct metric_findings *findings = metric->findings;
	struct result_value *open = result_put(&result->root, "openWeight", VALUE_NANOSECONDS(findings->open_weight));
	struct result_value *earlier =
		result_put(&result->root, "earlierWeight", VALUE_NANOSECONDS(findings->earlier_weight));
	struct result_value *inferred =
		result_put(&result->root, "inferredLineWeight", VALUE_NANOSECONDS(findings->inferred_line_weight));
	if (open->number)
		result_show_line(result, SENTENCE("{} of it is in awaits that had not ended with the trace.", *open));
	if (earlier->number)
		result_show_line(result, SENTENCE("{} of it is in awaits that began before the recording.", *earlier));
	if (inferred->number && metric->detail != STACK_OF_FUNCTIONS)
		result_show_line(
			result,
			SENTENCE("{} of it came without a line, and stands at the only await in its method that fits.",
				 *inferred));
	if (!weight && trace_has_events(scan->trace, NEED_AWAITS))
		result_warn(result, VALUE_TEXT("Only awaits in the app's own code count. --app says which assemblies "
					       "those are."));
}

void wait_report_put(const struct wait_report *report, const struct trace_scan *scan, const struct metric *metric,
		     uint64_t weight, struct result *result)
{
	if (metric->kind == METRIC_CONTENTION)
		put_blocking(report, scan, weight, result);
	if (metric->kind == METRIC_AWAIT)
		put_awaits(scan, metric, weight, result);
	if (metric->kind == METRIC_WAIT) {
		struct result_value *open =
			result_put(&result->root, "openWeight", VALUE_NANOSECONDS(metric->findings->open_weight));
		if (open->number)
			result_show_line(result,
					 SENTENCE("{} of it is in waits that had not ended with the trace.", *open));
	}
	if (metric->kind == METRIC_WAIT || metric->kind == METRIC_OFF_CPU)
		put_purposes(metric, weight, result);
}
