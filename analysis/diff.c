// diff: what changed between two traces, or between two times of one, and whether that is more than noise.
#include "analysis/diff.h"

#include <math.h>
#include <stdio.h>

#include "analysis/command.h"
#include "analysis/comparison.h"
#include "analysis/coverage.h"
#include "analysis/heap.h"
#include "analysis/values.h"
#include "base/time_units.h"
#include "events/own_events.h"
#include "nettrace-reader/event_text.h"

#define MAX_SHORT_TABLE_ROWS 5 // Unless --top is given.
#define UNEQUAL_LENGTH_RATIO 1.1
#define LEAST_WHOLE_MICROSECONDS 100

// What weights are divided by, so that recordings of different lengths compare.
enum diff_base {
	PER_SECOND,
	PER_RUN,
	PER_REQUEST,
	PER_OPERATION
};
static const char *const base_names[] = { "second", "run", "request", "operation" };

struct diff {
	const char *metric_name;
	const char *base_name;
	struct percent_parameter fail_above;
	size_t top;

	struct metric metrics[SIDES];
	struct metric_findings findings;
	struct comparison comparison;
	enum diff_base base;
	struct noise_test noise;
	double rate_divisors[SIDES]; // The base's units; for a run, its seconds.
	size_t whole_runs;	     // The sides that hold all of a command.
	bool compares_heaps;
	struct heap_graph heaps[SIDES];
};

// A row of any table. It has a function or a label, or else it is the whole.
struct change {
	const struct compared_function *function;
	const char *label;
	const struct noisy_sum *sums; // Before and after.
	double growth;		      // Of its weight for each unit of the base.
	bool is_noise;
};

struct changes {
	struct change *rows;
	size_t count, capacity;
};

static struct change change_of(const struct diff *diff, const struct noisy_sum *sums)
{
	return (struct change){ .sums = sums,
				.growth = sums[AFTER].weight / diff->noise.exposures[AFTER] -
					  sums[BEFORE].weight / diff->noise.exposures[BEFORE],
				.is_noise = change_is_noise(&diff->noise, sums) };
}

static bool is_empty(struct noisy_sum sum)
{
	return !sum.weight && !sum.samples;
}

// "new", "vanished" or NULL.
static const char *status_of(const struct change *change)
{
	const struct noisy_sum *totals = change->function ? change->function->sums[MEASURE_TOTAL] : change->sums;
	return is_empty(totals[BEFORE]) ? "new" : is_empty(totals[AFTER]) ? "vanished" : NULL;
}

static double whole_rate_before(const struct diff *diff)
{
	return diff->comparison.sides[BEFORE].all.weight / diff->noise.exposures[BEFORE];
}

static void put_title(struct buffer *out, const struct change *change)
{
	if (change->function)
		counterpart_put_title(out, &change->function->counterpart);
	else
		buffer_text(out, change->label ?: "the whole");
}

// Adds a rate that may be negative or a fraction of its unit, for text.
static struct result_value *put_rate_text(const struct diff *diff, struct result_value *record, const char *key,
					  const char *sign, double rate)
{
	enum metric_unit unit = diff->metrics[AFTER].unit;
	double size = MIN(fabs(rate), (double)INT64_MAX);
	struct result_value value = VALUE_REAL_NUMBER(size);
	const char *suffix = "";
	if (unit == UNIT_NANOSECONDS && size < LEAST_WHOLE_MICROSECONDS * NS_PER_US)
		suffix = " ns";
	else if (unit == UNIT_BYTES && size < 1024)
		suffix = " B";
	else if (unit != UNIT_COUNT)
		value = weight_value(size, unit);
	return result_put_text_only(record, key, SENTENCE("{}{}{}", VALUE_TEXT(sign), value, VALUE_TEXT(suffix)));
}

static const char *sign_of(double number)
{
	return number < 0 ? "-" : "+";
}

static void put_figures(const struct diff *diff, struct result_value *record, const struct change *change)
{
	static const struct {
		const char *weight, *samples, *share, *rate;
	} keys[SIDES] = { { "before", "samplesBefore", "shareBefore", "rateBefore" },
			  { "after", "samplesAfter", "shareAfter", "rateAfter" } };
	enum metric_unit unit = diff->metrics[AFTER].unit;
	const struct noisy_sum *sums = change->sums;
	for (int side = 0; side < SIDES; side++) {
		result_put(record, keys[side].weight, weight_value(sums[side].weight, unit));
		result_put(record, keys[side].samples, VALUE_COUNT(sums[side].samples));
		result_put(record, keys[side].share,
			   VALUE_SHARE(sums[side].weight, diff->comparison.sides[side].all.weight));
		result_put(record, keys[side].rate, VALUE_REAL_NUMBER(sums[side].weight / diff->rate_divisors[side]));
	}
	uint64_t before = sums[BEFORE].weight, after = sums[AFTER].weight;
	double whole = whole_rate_before(diff);
	result_put(record, "change", VALUE_INTEGER(after - before));
	result_put(record, "growth", whole > 0 ? VALUE_REAL_NUMBER(change->growth / whole) : VALUE_NULL);
	result_put(record, "withinNoise", VALUE_TRUTH(change->is_noise));
	result_put_text_only(record, "changeText",
			     SENTENCE("{}{}", VALUE_TEXT(after < before ? "-" : "+"),
				      weight_value(MAX(after, before) - MIN(after, before), unit)));
	double rate_change = after / diff->rate_divisors[AFTER] - before / diff->rate_divisors[BEFORE];
	put_rate_text(diff, record, "rateText", sign_of(rate_change), rate_change);
	// In thousandths of a percent.
	uint64_t growth = whole > 0 ? MIN(fabs(change->growth) / whole * 1e5, (double)INT64_MAX) : 0;
	result_put_text_only(
		record, "growthText",
		whole > 0 ? SENTENCE("{}{}", VALUE_TEXT(sign_of(change->growth)), VALUE_SHARE(growth, 100000))
			  : VALUE_NULL);
}

static void put_change(const struct diff *diff, struct result_value *record, const struct change *change)
{
	if (change->function) {
		struct trace_frame frame = *change->function->counterpart.frame;
		frame.has_start &= !change->function->counterpart.is_merged;
		result_put_frame(record, &frame);
		const struct noisy_sum *totals = change->function->sums[MEASURE_TOTAL];
		result_put(record, "totalBefore", weight_value(totals[BEFORE].weight, diff->metrics[AFTER].unit));
		result_put(record, "totalAfter", weight_value(totals[AFTER].weight, diff->metrics[AFTER].unit));
	} else {
		result_put(record, "name", VALUE_TEXT(change->label));
	}
	put_figures(diff, record, change);
	result_put(record, "status", VALUE_TEXT(status_of(change)));
	CLEANUP(buffer_free) struct buffer title = { 0 };
	buffer_text(&title, change->is_noise ? "~ " : "  ");
	put_title(&title, change);
	if (status_of(change))
		buffer_printf(&title, "  [%s]", status_of(change));
	result_put_text_only(record, "title", VALUE_TEXT(buffer_string(&title)));
}

static int compare_growth(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	return (a->growth < b->growth) - (a->growth > b->growth)
		       ?: strcmp(a->label ?: a->function->counterpart.frame->text,
				 b->label ?: b->function->counterpart.frame->text);
}

// The changes that are more than noise come first, and then the largest.
static int compare_interest(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	return a->is_noise - b->is_noise ?: (fabs(a->growth) < fabs(b->growth)) - (fabs(a->growth) > fabs(b->growth)) ?:
	       compare_growth(a, b);
}

// Makes a table of the most telling rows, by growth, and frees them.
static void put_table(const struct diff *diff, struct result *result, const char *key, const char *heading,
		      struct changes changes, size_t default_limit)
{
	struct result_value *table = result_put(&result->root, key, VALUE_LIST);
	size_t shown = MIN(changes.count, diff->top ?: default_limit);
	if (shown) {
		qsort(changes.rows, changes.count, sizeof(*changes.rows), compare_interest);
		qsort(changes.rows, shown, sizeof(*changes.rows), compare_growth);
	}
	for (size_t i = 0; i < shown; i++)
		put_change(diff, result_put(table, NULL, VALUE_RECORD), &changes.rows[i]);
	table->number = changes.count - shown;
	free(changes.rows);
	static const char *const rate_headings[] = { "Per second", "Per second", "Per request", "Per op." };
	const struct result_column columns[] = {
		{ "growthText", "Growth", 9 },
		{ "before", "Before", 9 },
		{ "after", "After", 9 },
		{ "changeText", "Change", 10 },
		{ "rateText", rate_headings[diff->base], 11 },
		{ "shareBefore", "Share", 8 },
		{ "shareAfter", "then", 7 },
		{ "title", heading, 0 },
		{ 0 },
	};
	result_show_table(result, table, columns, SIZE_MAX);
}

// With a status, only the functions that have it.
static struct changes function_changes(const struct diff *diff, enum compared_measure measure, const char *status)
{
	struct changes changes = { 0 };
	for (size_t i = 0; i < diff->comparison.function_count; i++) {
		const struct compared_function *function = &diff->comparison.functions[i];
		struct change change = change_of(diff, function->sums[measure]);
		change.function = function;
		bool is_wanted = status ? strcmp(status_of(&change) ?: "", status) == 0
					: measure != MEASURE_TOTAL || function->is_notable || diff->top == SIZE_MAX;
		if (is_wanted && !(is_empty(change.sums[BEFORE]) && is_empty(change.sums[AFTER])))
			*ARRAY_PUSH(changes.rows, changes.count, changes.capacity) = change;
	}
	return changes;
}

static void put_tables(const struct diff *diff, struct result *result)
{
	put_table(diff, result, "functions", "  Function, by its own weight",
		  function_changes(diff, MEASURE_SELF, NULL), DEFAULT_ROW_LIMIT);
	put_table(diff, result, "byApplication", "  Nearest method of the app's own code",
		  function_changes(diff, MEASURE_APPLICATION, NULL), MAX_SHORT_TABLE_ROWS);
	put_table(diff, result, "byTotal", "  Function, with all that it calls",
		  function_changes(diff, MEASURE_TOTAL, NULL), MAX_SHORT_TABLE_ROWS);
	struct changes labels = { 0 };
	for (size_t i = 0; i < diff->comparison.label_count; i++) {
		struct change *change = ARRAY_PUSH(labels.rows, labels.count, labels.capacity);
		*change = change_of(diff, diff->comparison.labels[i].sums);
		change->label = diff->comparison.labels[i].text;
	}
	put_table(diff, result, "labels", diff->metrics[AFTER].unit == UNIT_NANOSECONDS ? "  Kind of wait" : "  Type",
		  labels, MAX_SHORT_TABLE_ROWS);
	put_table(diff, result, "new", "  New function, with all that it calls",
		  function_changes(diff, MEASURE_TOTAL, "new"), MAX_SHORT_TABLE_ROWS);
	put_table(diff, result, "vanished", "  Vanished function, with all that it called",
		  function_changes(diff, MEASURE_TOTAL, "vanished"), MAX_SHORT_TABLE_ROWS);
}

// The largest growth beyond noise: of a function's own weight, of a method of the app, or of the whole.
static struct change find_worst(const struct diff *diff, struct change whole)
{
	struct change worst = whole.is_noise ? (struct change){ 0 } : whole;
	for (size_t i = 0; i < diff->comparison.function_count; i++) {
		for (enum compared_measure measure = MEASURE_SELF; measure <= MEASURE_APPLICATION; measure++) {
			struct change change = change_of(diff, diff->comparison.functions[i].sums[measure]);
			change.function = &diff->comparison.functions[i];
			if (!change.is_noise && change.growth > worst.growth)
				worst = change;
		}
	}
	return worst;
}

static void put_verdict(const struct diff *diff, struct change whole, struct result *result)
{
	struct change worst = find_worst(diff, whole);
	result->fails_check =
		worst.growth > 0 && worst.growth > whole_rate_before(diff) * diff->fail_above.percent / 100;
	struct result_value *record = result_put(&result->root, "failAbove", VALUE_RECORD);
	struct result_value limit = *result_put(record, "percent", VALUE_REAL_NUMBER(diff->fail_above.percent));
	result_put(record, "failed", VALUE_TRUTH(result->fails_check));
	if (!result->fails_check) {
		result_show_line(result,
				 SENTENCE("Passed: nothing grew by more than {} % of the whole, beyond noise.", limit));
		return;
	}
	CLEANUP(buffer_free) struct buffer title = { 0 };
	put_title(&title, &worst);
	struct result_value *cause = result_put(record, "cause", VALUE_RECORD);
	struct result_value *name = result_put(cause, "title", VALUE_TEXT(buffer_string(&title)));
	put_figures(diff, cause, &worst);
	result_show_line(result, SENTENCE("FAILED: {} grew by more than {} % of what the whole was, beyond noise.",
					  *name, limit));
}

static double count_requests(const struct comparison_side *side)
{
	CLEANUP(freep) bool *has_process = trace_scope_processes(side->scope, side->trace);
	const struct trace_requests *requests = trace_requests(side->trace);
	double count = 0;
	for (size_t i = 0; i < requests->count; i++) {
		const struct trace_request *request = &requests->items[i];
		if (has_process[request->route->process->index] && trace_scope_has_request(side->scope, request) &&
		    trace_scope_has_time(side->scope, request->end_ns))
			count += request->weight;
	}
	return count;
}

static int measure_exposures(struct diff *diff, struct error *err)
{
	const struct comparison_side *sides = diff->comparison.sides;
	if (!diff->base_name && sides[BEFORE].scope->operations > 0 && sides[AFTER].scope->operations > 0)
		diff->base = PER_OPERATION;
	else if (!diff->base_name && diff->whole_runs == SIDES)
		diff->base = PER_RUN;
	for (int side = 0; side < SIDES; side++) {
		uint64_t covered_ns =
			trace_scope_covered_ns(sides[side].scope, sides[side].trace, diff->metrics[side].needs);
		double seconds = (double)MAX(covered_ns, 1) / NS_PER_S;
		diff->rate_divisors[side] = diff->base == PER_REQUEST	  ? count_requests(&sides[side])
					    : diff->base == PER_OPERATION ? sides[side].scope->operations
									  : seconds;
		diff->noise.exposures[side] = diff->base == PER_RUN ? 1 : diff->rate_divisors[side];
		if (diff->rate_divisors[side] <= 0) {
			error_say(err, ERROR_INPUT, -ENODATA, "--per %s finds none %s", diff->base_name,
				  side == BEFORE ? "before" : "after");
			error_advise(err, diff->base == PER_REQUEST
						  ? "Record with --profile requests."
						  : "Record with --profile benchmark, and add --benchmark.");
			return -ENODATA;
		}
		const struct noisy_sum *all = &sides[side].all;
		if (diff->metrics[side].kind == METRIC_CPU &&
		    !metric_is_wall_clock(sides[side].trace, &diff->metrics[side]) && all->weight)
			diff->noise.periods[side] = all->squares / all->weight;
	}
	// A side without samples may have had any period.
	if (diff->noise.periods[BEFORE] == 0 || diff->noise.periods[AFTER] == 0)
		diff->noise.periods[BEFORE] = diff->noise.periods[AFTER] = 0;
	diff->noise.sum_count = diff->comparison.function_count;
	return 0;
}

// Returns the words for its scope.
static const struct result_value *put_side(const struct diff *diff, int index, struct result *result)
{
	const struct comparison_side *side = &diff->comparison.sides[index];
	const struct trace_contents *contents = trace_contents(side->trace);
	struct result_value *record = result_put(&result->root, index == BEFORE ? "before" : "after", VALUE_RECORD);
	result_put(record, "file", VALUE_TEXT(contents->path));
	const struct result_value *words =
		scope_describe(side->trace, side->scope, result_put(record, "scope", VALUE_RECORD));
	struct result_value *duration =
		result_put(record, "durationMs",
			   VALUE_TIME(trace_scope_covered_ns(side->scope, side->trace, diff->metrics[index].needs)));
	struct result_value *weight =
		result_put(record, "weight", weight_value(side->all.weight, diff->metrics[index].unit));
	result_put(record, "samples", VALUE_COUNT(side->all.samples));
	result_put(record, "divisor", VALUE_REAL_NUMBER(diff->noise.exposures[index]));
	struct result_value *rate =
		put_rate_text(diff, record, "rateText", "", side->all.weight / diff->rate_divisors[index]);
	result_show_line(result, SENTENCE("{} {} of {} during {}, or {} per {}, in {}",
					  VALUE_TEXT(index == BEFORE ? "Before:" : "After: "), *weight,
					  VALUE_TEXT(diff->metrics[index].name), *duration, *rate,
					  VALUE_TEXT(base_names[diff->base == PER_RUN ? PER_SECOND : diff->base]),
					  VALUE_TEXT(contents->path ?: "standard input")));
	return words;
}

static void warn_of_baseline(const struct diff *diff, struct result *result)
{
	const struct comparison_side *before = &diff->comparison.sides[BEFORE], *after = &diff->comparison.sides[AFTER];
	const struct trace_contents *contents = trace_contents(before->trace);
	if (diff->findings.purposes[PURPOSE_IDLE].weight)
		result_warn(result, SENTENCE("Idle threads are set aside: {} on both sides together.",
					     VALUE_TIME(diff->findings.purposes[PURPOSE_IDLE].weight)));
	if (diff->findings.caveat)
		result_warn(result, VALUE_TEXT(diff->findings.caveat));
	if (before->trace == after->trace)
		return;
	if (contents->warning)
		result_warn(result, SENTENCE("Before: {}", VALUE_TEXT(contents->warning)));
	for (size_t i = 0; i < before->scope->notice_count; i++) {
		const char *notice = before->scope->notices[i];
		if (i >= after->scope->notice_count || strcmp(notice, after->scope->notices[i]) != 0)
			result_warn(result, SENTENCE("Before: {}", VALUE_TEXT(notice)));
	}
	if (contents->lost_count || contents->has_uncounted_gap)
		result_warn(result, VALUE_TEXT("The recording before lacks events; see rec-trace info."));
	if (before->scope->warning && !after->scope->warning)
		result_warn(result, SENTENCE("Before: {}", VALUE_TEXT(before->scope->warning)));
}

static void put_summary(const struct diff *diff, struct change whole, struct result *result)
{
	const struct metric *metric = &diff->metrics[AFTER];
	const struct comparison_side *sides = diff->comparison.sides;
	result_put(&result->root, "metric", VALUE_TEXT(metric->name));
	result_put(&result->root, "unit", VALUE_TEXT(metric_unit_name(metric->unit)));
	result_put(&result->root, "per", VALUE_TEXT(base_names[diff->base]));
	const struct result_value *before = put_side(diff, BEFORE, result), *after = put_side(diff, AFTER, result);
	struct result_value *record = result_put(&result->root, "whole", VALUE_RECORD);
	put_figures(diff, record, &whole);
	result_show_line(result, SENTENCE("Growth: {} per {}, {}. Growth is a share of the whole before, and ~ marks "
					  "what is within noise.",
					  *result_get(record, whole_rate_before(diff) > 0 ? "growthText"
							      : diff->base == PER_RUN	  ? "changeText"
											  : "rateText"),
					  VALUE_TEXT(base_names[diff->base]),
					  VALUE_TEXT(whole.is_noise ? "within noise" : "beyond noise")));
	const double *lengths = diff->rate_divisors;
	if (!diff->base_name && diff->base <= PER_RUN && sides[BEFORE].trace != sides[AFTER].trace &&
	    MAX(lengths[BEFORE], lengths[AFTER]) > UNEQUAL_LENGTH_RATIO * MIN(lengths[BEFORE], lengths[AFTER]))
		result_show_line(result,
				 VALUE_TEXT(diff->base == PER_RUN ? "The commands ran for different times. If they did "
								    "different amounts of work, add --per second."
								  : "The recordings differ in length. If both did the "
								    "same work, add --per run."));

	bool is_sampled = metric_info(metric->kind)->is_sampled;
	result_rests_on(result, MIN(sides[BEFORE].all.samples, sides[AFTER].all.samples), "samples on one side",
			is_sampled ? ENOUGH_SAMPLES : 0);
	result->scope_line = result_put_text_only(
		record, "scopeLine",
		SENTENCE("Scope before: {}; samples: {}. Scope after: {}; samples: {}", *before,
			 VALUE_COUNT(sides[BEFORE].all.samples), *after, VALUE_COUNT(sides[AFTER].all.samples)));
}

static int note_end(void *state, const struct trace_event *event)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char *reason = event_field_text(&text, &event->description->schema, event->payload, "Reason");
	((struct diff *)state)->whole_runs += strcmp(reason, REASON_COMMAND_ENDED) == 0;
	return 0;
}

static int listen_to_side(struct diff *diff, int side, struct trace_scan *scan, struct error *err)
{
	struct metric *metric = &diff->metrics[side];
	int rc = metric_find(scan->trace, diff->metric_name ?: "cpu", metric, err)
			 ?: metric_check_scope(metric, scan->scope, err);
	if (rc < 0) {
		CLEANUP(freep)
		char *cause = xasprintf("%s: %s", trace_contents(scan->trace)->path ?: "standard input", err->cause);
		snprintf(err->cause, sizeof(err->cause), "%s", cause);
		return rc;
	}
	metric->starts_at_root = metric->sets_idle_aside = true;
	metric->findings = &diff->findings;
	comparison_listen(&diff->comparison, side, scan, metric);
	const struct scope_options *options = &scan->scope->options;
	if (!options->from_ns && !options->to_ns && !options->benchmark)
		trace_scan_add(scan, (struct trace_listener){ note_end, diff, ROLE_BIT(ROLE_RECORDING_ENDED),
							      .takes_all_threads = true, .takes_file_order = true });
	return 0;
}

static int take_baseline(void *state, struct trace *trace, const struct trace_scope *scope, struct error *err)
{
	struct diff *diff = state;
	while (diff->base_name && strcmp(diff->base_name, base_names[diff->base]) != 0)
		if (diff->base++ == PER_OPERATION)
			return error_say(err, ERROR_INPUT, -EINVAL,
					 "--per takes second, run, request or operation, but got '%s'",
					 diff->base_name);
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = scope };
	diff->compares_heaps =
		!diff->metric_name && trace_has_events(trace, NEED_HEAP_SNAPSHOT) && !trace_has_events(trace, NEED_CPU);
	if (!diff->compares_heaps)
		return listen_to_side(diff, BEFORE, &scan, err) ?: trace_scan_run(&scan, err);
	if (diff->base_name)
		return error_say(err, ERROR_INPUT, -EINVAL, "--per does not apply to snapshots of a heap");
	heap_graph_listen(&diff->heaps[BEFORE], &scan, false);
	return trace_scan_run(&scan, err);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct diff *diff = state;
	if (diff->compares_heaps) {
		heap_graph_listen(&diff->heaps[AFTER], scan, true);
		return 0;
	}
	const struct trace *before = diff->comparison.sides[BEFORE].trace;
	int rc = listen_to_side(diff, AFTER, scan, err);
	if (rc < 0 || metric_is_wall_clock(before, &diff->metrics[BEFORE]) ==
			      metric_is_wall_clock(scan->trace, &diff->metrics[AFTER]))
		return rc;
	error_say(err, ERROR_INPUT, -EINVAL,
		  "one trace has CPU time, and the other the runtime's samples of all threads");
	error_advise(err, "Those count waiting too. Record both with the same tool.");
	return -EINVAL;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	struct diff *diff = state;
	if (diff->compares_heaps)
		return heap_diff_put(&diff->heaps[BEFORE], &diff->heaps[AFTER], diff->top ?: DEFAULT_ROW_LIMIT,
				     diff->fail_above, result, err);
	comparison_finish(&diff->comparison);
	int rc = measure_exposures(diff, err);
	if (rc < 0)
		return rc;
	const struct noisy_sum all[SIDES] = { diff->comparison.sides[BEFORE].all, diff->comparison.sides[AFTER].all };
	struct change whole = change_of(diff, all);
	struct noise_test alone = diff->noise;
	alone.sum_count = 1;
	whole.is_noise = change_is_noise(&alone, all);
	put_summary(diff, whole, result);
	warn_of_baseline(diff, result);
	if (diff->metrics[AFTER].needs && is_empty(all[BEFORE]) && is_empty(all[AFTER]))
		coverage_explain_absence(scan, diff->metrics[AFTER].needs, result);
	if (diff->fail_above.is_given)
		put_verdict(diff, whole, result);
	put_tables(diff, result);
	return 0;
}

const struct counterparts *diff_counterparts(const struct question *question)
{
	const struct diff *diff = question->state;
	return diff->compares_heaps ? NULL : &diff->comparison.counterparts;
}

static void release(void *state)
{
	struct diff *diff = state;
	comparison_free(&diff->comparison);
	heap_graph_free(&diff->heaps[BEFORE]);
	heap_graph_free(&diff->heaps[AFTER]);
}

static const struct analysis_parameter parameters[] = {
	{ "metric", 'm', PARAMETER_TEXT, "NAME", METRIC_HELP, offsetof(struct diff, metric_name) },
	{ "per", 0, PARAMETER_TEXT, "UNIT",
	  "Compare per second, run, request or operation; by default run for two whole commands, else second",
	  offsetof(struct diff, base_name) },
	{ "fail-above", 0, PARAMETER_PERCENT, "PERCENT",
	  "Exit with 5 if a function or the whole grew, beyond noise, by more than this share of the whole before",
	  offsetof(struct diff, fail_above) },
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table (15 or 5); 0 for all", offsetof(struct diff, top) },
	{ 0 },
};

const struct analysis diff_analysis = {
	.name = "diff",
	.description = "Compares two traces, or two times of one, function by function; or two snapshots of a heap.",
	.parameters = parameters,
	.follows_root = true,
	.reads_requests = true,
	.state_size = sizeof(struct diff),
	.take_baseline = take_baseline,
	.begin = begin,
	.finish = finish,
	.release = release,
};
