// The report verb.
#include "cli/report.h"

#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/trace_text.h"
#include "cli/verbs.h"

#define MAX_TASK_ROWS 5 // In text, unless --top is given: the functions are what the verb is for.

enum {
	OPTION_METRIC = 'm',
	OPTION_TOP = 'n',
	OPTION_CALLERS = OPTION_VERB_FIRST
};

void ranking_free(struct ranking *rows)
{
	free(rows->items);
}

static void add_row(struct ranking *rows, struct row row)
{
	if (row.amount.samples)
		*ARRAY_PUSH(rows->items, rows->count, rows->capacity) = row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return amount_compare(a->amount, b->amount) ?: strcmp(a->text, b->text);
}

static void add_function_rows(struct ranking *rows, const struct report *report, enum table table)
{
	bool shows_all = report->trace.json || report->top == SIZE_MAX;
	for (size_t i = 0; i < report->profile.function_count; i++) {
		const struct profile_function *function = &report->profile.functions[i];
		if (!function->frame)
			continue;
		// These would fill the table with the code that starts each thread.
		if (table == TABLE_TOTAL && !shows_all && (function->passes_through || !function->frame->named))
			continue;
		struct amount amount = table == TABLE_SELF    ? function->self
				       : table == TABLE_TOTAL ? function->total
							      : function->application;
		add_row(rows, (struct row){ amount, function->frame->text, .function = function });
	}
}

struct ranking report_rank(const struct report *report, enum table table)
{
	const struct view_contents *contents = trace_view_contents(report->view);
	const struct profile *profile = &report->profile;
	const struct profile_label *label;
	struct ranking rows = { 0 };
	if (table == TABLE_PROCESSES) {
		for (size_t i = 0; i < contents->process_count; i++)
			add_row(&rows, (struct row){ profile->processes[i], contents->processes[i]->name,
						     .process = contents->processes[i] });
	} else if (table == TABLE_THREADS) {
		for (size_t i = 0; i < contents->thread_count; i++)
			add_row(&rows, (struct row){ profile->threads[i], contents->threads[i]->name,
						     .thread = contents->threads[i] });
	} else if (table == TABLE_LABELS) {
		MAP_FOR_EACH(label, &profile->labels)
			add_row(&rows, (struct row){ label->amount, .text = label->text });
	} else {
		add_function_rows(&rows, report, table);
	}
	if (rows.count)
		qsort(rows.items, rows.count, sizeof(*rows.items), compare_rows);
	return rows;
}

uint64_t report_window_ns(const struct report *report)
{
	uint64_t from_ns, to_ns;
	trace_view_times(report->view, &from_ns, &to_ns);
	return MIN(to_ns, trace_view_contents(report->view)->duration_ns) - from_ns;
}

bool report_is_wall_clock(const struct report *report)
{
	return report->metric.kind == METRIC_CPU && !trace_view_has(report->view, ROLE_CPU_SAMPLE);
}

static int run(struct report *report, struct error *err)
{
	int rc = trace_options_open(&report->trace, &report->view, err);
	if (rc == 0)
		rc = metric_find(report->view, report->metric_name, &report->metric, err);
	if (rc == 0)
		rc = profile_build(&report->profile, report->view, &report->metric, err);
	if (rc == 0 && report->callers_of)
		rc = callers_find(&report->callers, &report->profile, report->callers_of, report->top, err);
	if (rc < 0)
		return rc;
	CLEANUP(buffer_free) struct buffer out = { 0 };
	(report->trace.json ? report_put_json : report_put_text)(report, &out);
	return output_flush(&out, err);
}

static int handle(void *context, int key, const char *value, struct error *err)
{
	struct report *report = context;
	int rc = 0;
	if (key == OPTION_METRIC) {
		report->metric_name = value;
	} else if (key == OPTION_CALLERS) {
		report->callers_of = value;
	} else if (key == OPTION_TOP) {
		rc = parse_top(value, &report->top, err);
		report->top_tasks = report->top;
	} else {
		rc = trace_options_handle(&report->trace, key, value, err);
	}
	return rc;
}

int report_main(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "metric", OPTION_METRIC, "NAME", 0,
		  "cpu (the default), off-cpu, alloc, exceptions, contention, or an event's name", 0 },
		{ "callers", OPTION_CALLERS, "FUNCTION", 0, "Show who calls it; a part of its name is enough", 0 },
		{ "top", OPTION_TOP, "N", 0, "Rows in each table (15); 0 for all", 0 },
		TRACE_FILTER_OPTIONS,
		TRACE_JSON_OPTION,
		{ 0 },
	};
	static const struct verb_syntax syntax = { "rec-trace report", options, "FILE",
						   "Ranks a trace's processes, threads and functions by a metric.",
						   handle };
	struct report report = { .metric_name = "cpu", .top = DEFAULT_TOP, .top_tasks = MAX_TASK_ROWS };
	struct error err;
	int rc = arguments_parse(&syntax, argc, argv, &report, &err);
	if (rc == 0)
		rc = run(&report, &err);
	callers_free(&report.callers);
	profile_free(&report.profile);
	trace_view_destroy(report.view);
	return verb_exit_status(rc, &err);
}
