// report: ranks processes, threads and functions or lines by a metric, or shows a tree of calls or one file.
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/call_tree_report.h"
#include "analysis/category_report.h"
#include "analysis/coverage.h"
#include "analysis/function_choice.h"
#include "analysis/line_profile.h"
#include "analysis/live_report.h"
#include "analysis/pods.h"
#include "analysis/source_listing.h"
#include "analysis/unnamed_work.h"
#include "analysis/values.h"
#include "analysis/wait_report.h"

#define DEFAULT_MIN_SHARE_PERCENT 1
#define MAX_TASK_ROWS 5 // In text, unless --top is given: the functions are what the verb is for.

struct report {
	const char *metric_name;
	const char *callers_of, *callees_of;
	bool as_tree;
	size_t depth;
	struct percent_parameter min_share;
	const char *source_name;
	bool by_line;
	bool by_category;
	bool counts_idle;
	size_t top;

	struct metric metric;
	struct metric_findings findings;
	struct sample_profile profile;
	struct category_report categories;
	struct wait_report waits;
	struct live_objects live;
};

// A row of any table. Which of the last three is set depends on the table.
struct ranked_row {
	struct sample_sum sum;
	const char *text; // Breaks ties.
	const struct trace_process *process;
	const struct trace_thread *thread;
	const struct profile_function *function;
	const struct unnamed_work *work; // With a function that has no name.
};

struct ranking {
	struct ranked_row *rows;
	size_t count, capacity;
};

static size_t row_limit(const struct report *report)
{
	return report->top ?: DEFAULT_ROW_LIMIT;
}

static void rank(struct ranking *ranking, struct ranked_row row)
{
	if (row.sum.samples || row.sum.weight)
		*ARRAY_PUSH(ranking->rows, ranking->count, ranking->capacity) = row;
}

static const char *employer_of(const struct ranked_row *row)
{
	return row->work && row->work->works_for ? row->work->works_for->text : "";
}

static int compare_rows(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;
	return sample_sum_compare(a->sum, b->sum) ?: strcmp(a->text, b->text) ?: strcmp(employer_of(a), employer_of(b));
}

static void put_sum(const struct report *report, struct result_value *record, struct sample_sum sum)
{
	result_put(record, "weight", weight_value(sum.weight, report->metric.unit));
	result_put(record, "samples", VALUE_COUNT(sum.samples));
	result_put_text_only(record, "share", VALUE_SHARE(sum.weight, report->profile.all.weight));
}

static void put_row(const struct report *report, struct result_value *record, const struct ranked_row *row)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct result_value title = VALUE_TEXT(row->text);
	if (row->function) {
		uint64_t self = row->function->self.weight, total = row->function->total.weight;
		result_put_frame(record, row->function->frame);
		result_put(record, "self", weight_value(self, report->metric.unit));
		result_put(record, "total", weight_value(total, report->metric.unit));
		result_put_text_only(record, "selfShare", VALUE_SHARE(self, report->profile.all.weight));
		result_put_text_only(record, "totalShare", VALUE_SHARE(total, report->profile.all.weight));
		if (row->work) {
			unnamed_work_put(row->work, row->function->total, record, &text);
			title = VALUE_TEXT(buffer_string(&text));
		}
	} else {
		result_put(record, "name", VALUE_TEXT(row->process ? row->process->program : row->text));
	}
	if (row->process) {
		result_put(record, "app", VALUE_TEXT(row->process->app));
		result_put(record, "pid", VALUE_PID(row->process));
		result_put_pod(record, &row->process->pod);
		title = process_title_value(&text, row->process);
	} else if (row->thread) {
		const struct trace_process *process = row->thread->process;
		result_put(record, "pid", VALUE_PID(process));
		result_put(record, "tid", VALUE_INTEGER(row->thread->tid));
		buffer_printf(&text, "%s%sin %s (%s)", row->text, *row->text ? " " : "", trace_process_label(process),
			      pid_text(process->host, process->pid).text);
		title = VALUE_TEXT(buffer_string(&text));
	}
	result_put_text_only(record, "title", title);
	put_sum(report, record, row->sum);
}

// Makes a table of the heaviest rows, and empties the ranking.
static struct result_value *put_ranking(const struct report *report, struct result *result, const char *key,
					struct ranking *ranking)
{
	struct result_value *table = result_put(&result->root, key, VALUE_LIST);
	if (ranking->count)
		qsort(ranking->rows, ranking->count, sizeof(*ranking->rows), compare_rows);
	for (size_t i = 0; i < MIN(ranking->count, row_limit(report)); i++)
		put_row(report, result_put(table, NULL, VALUE_RECORD), &ranking->rows[i]);
	table->number = ranking->count - table->item_count;
	free(ranking->rows);
	*ranking = (struct ranking){ 0 };
	return table;
}

// Every table here has a share, a weight, one more figure (or none, if `figure` is NULL) and a title.
static void show_table(struct result *result, struct result_value *table, const char *share_heading, const char *figure,
		       const char *figure_heading, const char *title_heading, size_t limit)
{
	struct result_column columns[5] = { { "share", share_heading, 8 },
					    { "weight", NULL, 10 },
					    { figure, figure_heading, 8 } };
	columns[figure ? 3 : 2] = (struct result_column){ "title", title_heading, 0 };
	result_show_table(result, table, columns, limit);
}

static void put_tasks_and_labels(const struct report *report, const struct trace *trace, struct result *result)
{
	const struct trace_contents *contents = trace_contents(trace);
	const struct sample_profile *profile = &report->profile;
	size_t task_limit = report->top ?: MAX_TASK_ROWS;
	struct ranking ranking = { 0 };
	for (size_t i = 0; i < contents->process_count; i++)
		rank(&ranking, (struct ranked_row){ profile->processes[i], contents->processes[i]->name,
						    .process = contents->processes[i] });
	show_table(result, put_ranking(report, result, "processes", &ranking), "Share", "pid", "PID", "Process",
		   task_limit);

	for (size_t i = 0; i < contents->thread_count; i++)
		rank(&ranking, (struct ranked_row){ profile->threads[i], contents->threads[i]->name,
						    .thread = contents->threads[i] });
	struct result_value *threads = put_ranking(report, result, "threads", &ranking);
	if (report->metric.kind != METRIC_AWAIT) // An await holds no thread.
		show_table(result, threads, "Share", "tid", "TID", "Thread", task_limit);

	const struct profile_label *label;
	MAP_FOR_EACH(label, &profile->labels)
		rank(&ranking, (struct ranked_row){ label->sum, .text = label->text });
	show_table(result, put_ranking(report, result, "labels", &ranking), "Share", NULL, NULL,
		   report->metric.unit == UNIT_NANOSECONDS ? "Kind of wait" : "Type", SIZE_MAX);
}

static void put_functions(const struct report *report, struct result *result)
{
	struct ranking by_self = { 0 }, by_total = { 0 }, notable = { 0 }, by_application = { 0 };
	bool shows_all = report->top == SIZE_MAX;
	CLEANUP(unnamed_works_free) struct unnamed_works works = unnamed_works_find(&report->profile);
	for (size_t i = 0; i < report->profile.function_count; i++) {
		const struct profile_function *function = &report->profile.functions[i];
		if (!function->frame)
			continue;
		const char *text = trace_frame_title(function->frame);
		const struct unnamed_work *work = works.by_frame[i];
		rank(&by_total, (struct ranked_row){ function->total, text, .function = function, work });
		if (!work || function->frame->has_start)
			rank(&by_self, (struct ranked_row){ function->self, text, .function = function, work });
		else // One frame stands for many functions, which only their callers tell apart.
			for (; work; work = work->next)
				rank(&by_self,
				     (struct ranked_row){ work->part.self, text, .function = &work->part, work });
		rank(&by_application, (struct ranked_row){ function->application, text, .function = function });
		// The others would fill the text's table with the code that starts each thread.
		if (!shows_all && function->frame->named && !function->passes_through)
			rank(&notable, (struct ranked_row){ function->total, text, .function = function });
	}
	show_table(result, put_ranking(report, result, "bySelf", &by_self), "Self", "totalShare", "Total", "Function",
		   SIZE_MAX);
	struct result_value *totals = put_ranking(report, result, "byTotal", &by_total);
	if (!shows_all) {
		totals = put_ranking(report, result, "notable", &notable);
		totals->is_text_only = true;
	}
	show_table(result, totals, "Total", "selfShare", "Self",
		   shows_all ? "Function" : "Function, if named and more than a step to one other", SIZE_MAX);
	show_table(result, put_ranking(report, result, "byApplication", &by_application), "Share", "totalShare",
		   "Total", "Nearest method of the app's own code", SIZE_MAX);
}

static void put_other_matches(const struct report *report, const struct function_choice *choice, struct result *result)
{
	result_put(&result->root, "otherMatches", VALUE_COUNT(choice->other_matches));
	if (!choice->other_matches)
		return;
	const struct profile_function *heaviest = choice->heaviest_other;
	result_warn(result,
		    SENTENCE("The name fits {} functions. The heaviest other one is {}, with {}; give more of a name "
			     "to choose.",
			     VALUE_COUNT(choice->other_matches + 1), VALUE_TEXT(trace_frame_title(heaviest->frame)),
			     VALUE_SHARE(heaviest->total.weight, report->profile.all.weight)));
}

static int put_calls(const struct report *report, struct result *result, struct error *err)
{
	struct function_choice choice = { 0 };
	const char *name = report->callers_of ?: report->callees_of;
	if (name) {
		int rc = function_choose(&choice, &report->profile, name, err);
		if (rc < 0)
			return rc;
		struct result_value *record =
			result_put(&result->root, report->callers_of ? "callee" : "caller", VALUE_RECORD);
		result_put_frame(record, choice.function->frame);
		put_sum(report, record, choice.function->total);
		put_other_matches(report, &choice, result);
	}
	struct call_tree_options options = {
		.function = name ? choice.function->frame : NULL,
		.goes_up = report->callers_of,
		.max_branches = row_limit(report),
		.max_levels = report->depth ?: SIZE_MAX,
		.least_percent = report->min_share.is_given ? report->min_share.percent : DEFAULT_MIN_SHARE_PERCENT,
	};
	CLEANUP(call_tree_free) struct call_tree tree = call_tree_build(&report->profile, &options);
	call_tree_put(&tree, report->metric.unit, report->profile.all.weight, report->top == SIZE_MAX, result);
	return 0;
}

static void put_totals(const struct report *report, const struct trace_scan *scan, struct result *result)
{
	const struct metric *metric = &report->metric;
	const struct metric_info *info = metric_info(metric->kind);
	struct sample_sum all = report->profile.all, without_stack = report->profile.without_stack;
	bool is_wall_clock = metric_is_wall_clock(scan->trace, metric);
	struct result_value duration = VALUE_TIME(trace_scope_covered_ns(scan->scope, scan->trace, metric->needs));
	result_put(&result->root, "metric", VALUE_TEXT(metric->name));
	result_put(&result->root, "unit", VALUE_TEXT(metric_unit_name(metric->unit)));
	result_put(&result->root, "wallClock", VALUE_TRUTH(is_wall_clock));
	result_put(&result->root, "durationMs", duration);
	put_sum(report, &result->root, all);
	result_rests_on(result, all.samples, info->samples ?: "events", info->is_sampled ? ENOUGH_SAMPLES : 0);
	result_put(&result->root, "weightWithoutStack", weight_value(without_stack.weight, metric->unit));

	struct result_value title = VALUE_TEXT(is_wall_clock ? "Thread time" : info->title ?: metric->name);
	struct result_value weight = weight_value(all.weight, metric->unit);
	if (info->samples)
		result_show_line(result, SENTENCE("{}: {} in {} {}, during {}", title, weight, VALUE_COUNT(all.samples),
						  VALUE_TEXT(info->samples), duration));
	else
		result_show_line(result, SENTENCE("{}: {} during {}", title, weight, duration));
	if (is_wall_clock)
		result_show_line(result,
				 VALUE_TEXT("These are the runtime's samples: they count waiting threads too."));
	if (without_stack.samples)
		result_show_line(result,
				 SENTENCE("{} of it has no stack.", VALUE_SHARE(without_stack.weight, all.weight)));
}

static void put_async_callers(const struct report *report, struct result *result)
{
	uint64_t inferred = 0, unknown = 0, all = report->profile.all.weight;
	for (size_t i = 0; i < report->profile.stacks.count; i++) {
		const struct stack_sum *row = &report->profile.stacks.rows[i];
		const struct trace_stack *root = row->stack;
		bool is_inferred = root && root->is_inferred;
		for (; root && root->caller; root = root->caller)
			is_inferred |= root->caller->is_inferred;
		inferred += is_inferred ? row->sum.weight : 0;
		unknown += root && strcmp(root->frame->function, MARKER_UNKNOWN_CALLER) == 0 ? row->sum.weight : 0;
	}
	result_put(&result->root, "weightWithInferredCallers", weight_value(inferred, report->metric.unit));
	result_put(&result->root, "weightWithUnknownCallers", weight_value(unknown, report->metric.unit));
	if (inferred)
		result_show_line(result,
				 SENTENCE("{} of it stands under inferred callers, which trees mark" INFERRED_MARK
					  "; --physical gives the threads' own stacks.",
					  VALUE_SHARE(inferred, all)));
	if (unknown)
		result_show_line(result, SENTENCE("{} starts at " MARKER_UNKNOWN_CALLER
						  ": the trace lacks the events that link it.",
						  VALUE_SHARE(unknown, all)));
}

static void put_findings(const struct report *report, struct result *result)
{
	const struct metric_findings *findings = &report->findings;
	if (report->metric.kind == METRIC_EXCEPTIONS) {
		struct result_value *rethrows = result_put(&result->root, "rethrows", VALUE_COUNT(findings->rethrows));
		if (findings->rethrows)
			result_show_line(
				result,
				SENTENCE("Rethrows are not counted: {}, which --metric rethrows shows.", *rethrows));
	}
	if (report->metric.kind == METRIC_NATIVE_LIVE) {
		uint64_t all = report->profile.all.weight, error_bytes = fmin(sqrt(findings->variance), all);
		struct result_value error = *result_put(&result->root, "errorBytes", VALUE_BYTES(error_bytes));
		if (all)
			result_show_line(result, SENTENCE("The standard error of that total is {} ({}).", error,
							  VALUE_SHARE(error_bytes, all)));
	}
	if (findings->caveat)
		result_warn(result, SENTENCE("{} This concerns {} here.", VALUE_TEXT(findings->caveat),
					     weight_value(findings->doubtful_weight, report->metric.unit)));
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct report *report = state;
	int trees = !!report->callers_of + !!report->callees_of + report->as_tree;
	if (trees + !!report->source_name > 1)
		return error_say(err, ERROR_INPUT, -EINVAL,
				 "--callers, --callees, --tree and --source are different reports: ask for one");
	if (!trees && (report->depth || report->min_share.is_given))
		return error_say(err, ERROR_INPUT, -EINVAL,
				 "--depth and --min-share need --callers, --callees or --tree");
	int rc = metric_find(scan->trace, report->metric_name ?: "cpu", &report->metric, err)
			 ?: metric_check_scope(&report->metric, scan->scope, err);
	if (report->by_line || report->source_name)
		report->metric.detail = STACK_OF_INLINES;
	else if (report->callers_of)
		report->metric.detail = STACK_OF_LINES;
	report->metric.findings = &report->findings;
	report->metric.sets_idle_aside = !report->counts_idle;
	wait_report_listen(&report->waits, scan, &report->metric);
	report->metric.starts_at_root = true;
	if (rc == 0)
		sample_profile_listen(&report->profile, scan, &report->metric);
	if (rc == 0 && report->metric.kind == METRIC_LIVE)
		live_report_listen(&report->live, scan);
	struct metric again = report->metric;
	again.findings = NULL;
	again.starts_at_root = false; // The callers may tell the category.
	if (rc == 0 && report->by_category)
		category_report_listen(&report->categories, scan, &again);
	return rc;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	struct report *report = state;
	sample_profile_finish(&report->profile, scan->trace);
	put_totals(report, scan, result);
	if (trace_infers_callers(scan->trace))
		put_async_callers(report, result);
	if (report->metric.needs)
		coverage_explain_absence(scan, report->metric.needs, result);
	put_findings(report, result);
	wait_report_put(&report->waits, scan, &report->metric, report->profile.all.weight, result);
	bool is_other_report = report->callers_of || report->callees_of || report->as_tree || report->source_name;
	if (report->metric.kind == METRIC_LIVE)
		live_report_put(&report->live, is_other_report ? 0 : row_limit(report), result);
	if (report->by_category)
		category_report_put(&report->categories, report->metric.unit, result);
	if (report->callers_of || report->callees_of || report->as_tree)
		return put_calls(report, result, err);
	if (report->source_name)
		return source_listing_put(&report->profile, report->metric.unit, report->source_name, result, err);
	put_tasks_and_labels(report, scan->trace, result);
	if (report->by_line) {
		line_profile_put(&report->profile, report->metric.unit, row_limit(report), result);
		line_profile_warn(scan->trace, &report->profile, result);
		return 0;
	}
	put_functions(report, result);
	return 0;
}

static void release(void *state)
{
	category_report_free(&((struct report *)state)->categories);
	sample_profile_free(&((struct report *)state)->profile);
	live_objects_free(&((struct report *)state)->live);
}

static const struct analysis_parameter parameters[] = {
	{ "metric", 'm', PARAMETER_TEXT, "NAME", METRIC_HELP, offsetof(struct report, metric_name) },
	{ "callers", 0, PARAMETER_TEXT, "FUNCTION", "Show who calls it; a part of its name is enough",
	  offsetof(struct report, callers_of) },
	{ "callees", 0, PARAMETER_TEXT, "FUNCTION", "Show what it calls", offsetof(struct report, callees_of) },
	{ "tree", 0, PARAMETER_FLAG, NULL, "Show the tree of all calls, from the threads' starts down",
	  offsetof(struct report, as_tree) },
	{ "depth", 0, PARAMETER_ROW_LIMIT, "N", "Levels of callers, callees or the tree; 0, the default, for all",
	  offsetof(struct report, depth) },
	{ "min-share", 0, PARAMETER_PERCENT, "PERCENT", "Lighter branches of those go into the row [others] (1)",
	  offsetof(struct report, min_share) },
	{ "lines", 0, PARAMETER_FLAG, NULL, "Rank source lines, or add them to a tree; with inlined native functions",
	  offsetof(struct report, by_line) },
	{ "source", 0, PARAMETER_TEXT, "FILE", "Show a source file with each line's weight",
	  offsetof(struct report, source_name) },
	{ "categories", 0, PARAMETER_FLAG, NULL,
	  "Also the shares of the app, packages, the garbage collector, the JIT and so on",
	  offsetof(struct report, by_category) },
	{ "idle", 0, PARAMETER_FLAG, NULL, "With off-cpu and wait, also count the threads that have no work",
	  offsetof(struct report, counts_idle) },
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table (15); 0 for all", offsetof(struct report, top) },
	{ 0 },
};

static bool asks_of_requests(const void *state)
{
	return strcmp(((const struct report *)state)->metric_name ?: "", "await") == 0;
}

const struct analysis report_analysis = {
	.name = "report",
	.description = "Ranks a trace's processes, threads and functions by a metric.",
	.parameters = parameters,
	.follows_root = true,
	.state_size = sizeof(struct report),
	.asks_of_requests = asks_of_requests,
	.begin = begin,
	.finish = finish,
	.release = release,
};
