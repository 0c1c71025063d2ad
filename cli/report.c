// The report verb.
#include <inttypes.h>

#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/trace_options.h"
#include "cli/trace_text.h"
#include "cli/verbs.h"
#include "report/callers.h"

#define MAX_TASK_ROWS 5 // In text, unless --top is given: the functions are what the verb is for.

enum {
	OPTION_METRIC = 'm',
	OPTION_TOP = 'n',
	OPTION_CALLERS = OPTION_VERB_FIRST
};

struct report {
	struct trace_options trace;
	const char *metric_name;
	const char *callers_of;
	size_t top, top_tasks;

	struct trace_view *view;
	struct metric metric;
	struct profile profile;
	struct callers callers;
	struct buffer out;
	struct json json;
};

enum table {
	TABLE_PROCESSES,
	TABLE_THREADS,
	TABLE_LABELS,
	TABLE_SELF,
	TABLE_TOTAL,
	TABLE_APPLICATION,
	TABLE_COUNT
};

// A row of any table. Which pointers are set depends on the table.
struct row {
	struct amount amount;
	const char *text; // Breaks ties.
	const struct view_process *process;
	const struct view_thread *thread;
	const struct profile_function *function;
};

struct rows {
	struct row *items;
	size_t count, capacity;
};

static void rows_free(struct rows *rows)
{
	free(rows->items);
}

static void add_row(struct rows *rows, struct row row)
{
	if (row.amount.samples)
		*ARRAY_PUSH(rows->items, rows->count, rows->capacity) = row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return amount_compare(a->amount, b->amount) ?: strcmp(a->text, b->text);
}

static void add_function_rows(struct rows *rows, const struct report *report, enum table table)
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

static struct rows ranked_rows(const struct report *report, enum table table)
{
	const struct view_contents *contents = trace_view_contents(report->view);
	const struct profile *profile = &report->profile;
	const struct profile_label *label;
	struct rows rows = { 0 };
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

static uint64_t window_ns(const struct report *report)
{
	uint64_t from_ns, to_ns;
	trace_view_times(report->view, &from_ns, &to_ns);
	return MIN(to_ns, trace_view_contents(report->view)->duration_ns) - from_ns;
}

static bool is_wall_clock(const struct report *report)
{
	return report->metric.kind == METRIC_CPU && !trace_view_has(report->view, ROLE_CPU_SAMPLE);
}

static void print_heading(struct report *report)
{
	static const struct {
		const char *title, *samples;
	} words[] = {
		[METRIC_CPU] = { "CPU time", "samples" },
		[METRIC_OFF_CPU] = { "Time off the CPU", "waits" },
		[METRIC_ALLOC] = { "Allocated", "samples" },
		[METRIC_EXCEPTIONS] = { "Exceptions thrown", NULL },
		[METRIC_CONTENTION] = { "Time waiting for locks", "waits" },
		[METRIC_EVENT] = { NULL, NULL },
	};
	const struct metric *metric = &report->metric;
	struct amount all = report->profile.all, without_stack = report->profile.without_stack;
	CLEANUP(buffer_free) struct buffer line = { 0 };
	buffer_printf(&line, "%s: %s", is_wall_clock(report) ? "Thread time" : words[metric->kind].title ?: metric->name,
		      format_weight(all.weight, metric->unit).text);
	if (words[metric->kind].samples)
		buffer_printf(&line, " in %s %s,", format_count(all.samples).text, words[metric->kind].samples);
	put_line(&report->out, "%s during %s", buffer_string(&line), format_duration(window_ns(report)).text);
	if (is_wall_clock(report))
		put_line(&report->out,
			 "These are the runtime's samples: they count waiting threads too, at 1 ms each.");
	if (without_stack.samples)
		put_line(&report->out, "%s of it has no stack.", format_percent(without_stack.weight, all.weight).text);
	uint64_t lost = trace_view_contents(report->view)->lost_count;
	if (lost)
		put_line(&report->out, "The recording lost %s events; see rec-trace info.", format_count(lost).text);
}

static void print_row(struct report *report, enum table table, const struct row *row)
{
	uint64_t all = report->profile.all.weight;
	CLEANUP(buffer_free) struct buffer what = { 0 };
	if (row->process) {
		CLEANUP(freep) char *title = process_title(row->process);
		buffer_printf(&what, "%8" PRIu32 "  %s", row->process->pid, title);
	} else if (row->thread) {
		buffer_printf(&what, "%8" PRIu64 "  %s%sin %s (%" PRIu32 ")", row->thread->tid, row->text,
			      *row->text ? " " : "", row->thread->process->name, row->thread->process->pid);
	} else if (row->function) {
		uint64_t other = table == TABLE_TOTAL ? row->function->self.weight : row->function->total.weight;
		buffer_printf(&what, "%8s  %s", format_percent(other, all).text, row->text);
	} else {
		buffer_printf(&what, " %s", row->text);
	}
	put_line(&report->out, "%8s %10s %s", format_percent(row->amount.weight, all).text,
		 format_weight(row->amount.weight, report->metric.unit).text, buffer_string(&what));
}

static void print_table(struct report *report, enum table table)
{
	static const struct {
		const char *share, *rest;
	} headings[] = {
		[TABLE_PROCESSES] = { "Share", "     PID  Process" },
		[TABLE_THREADS] = { "Share", "     TID  Thread" },
		[TABLE_LABELS] = { "Share", " Type" },
		[TABLE_SELF] = { "Self", "   Total  Function" },
		[TABLE_TOTAL] = { "Total", "    Self  Function, if named and more than a step to one other" },
		[TABLE_APPLICATION] = { "Share", "   Total  Nearest method outside System.* and Microsoft.*" },
	};
	CLEANUP(rows_free) struct rows rows = ranked_rows(report, table);
	if (!rows.count)
		return;
	const char *rest = headings[table].rest;
	if (table == TABLE_LABELS && report->metric.kind == METRIC_OFF_CPU)
		rest = " Kind of wait";
	else if (table == TABLE_TOTAL && report->top == SIZE_MAX)
		rest = "    Self  Function";
	buffer_printf(&report->out, "\n%8s %10s %s\n", headings[table].share, "", rest);
	size_t shown = MIN(rows.count, table <= TABLE_THREADS ? report->top_tasks : report->top);
	for (size_t i = 0; i < shown; i++)
		print_row(report, table, &rows.items[i]);
	put_rest(&report->out, shown, rows.count);
}

static void print_callers(struct report *report)
{
	const struct callers *callers = &report->callers;
	const struct profile_function *function = callers->function;
	uint64_t all = report->profile.all.weight;
	if (callers->other_matches)
		put_line(&report->out, "The name fits %s lighter functions too; give more of it to see one of those.",
			 format_count(callers->other_matches).text);
	buffer_printf(&report->out, "\n%8s %10s  Function, and below it its callers\n", "Total", "");
	put_line(&report->out, "%8s %10s  %s", format_percent(function->total.weight, all).text,
		 format_weight(function->total.weight, report->metric.unit).text, function->frame->text);
	for (size_t i = 0; i < callers->row_count; i++) {
		const struct caller_row *row = &callers->rows[i];
		// Only a fork indents, so a long chain of single callers stays on the screen.
		bool continues = i ? row->level == row[-1].level + 1 && row->forks == row[-1].forks : !row->forks;
		put_line(&report->out, "%8s %10s  %*s%s", format_percent(row->amount.weight, all).text,
			 format_weight(row->amount.weight, report->metric.unit).text, 2 * (row->forks + 1),
			 continues ? "" : "+ ", row->frame->text);
	}
}

static void put_amount(struct json *json, struct amount amount)
{
	json_unsigned(json, "weight", amount.weight);
	json_unsigned(json, "samples", amount.samples);
}

static void put_frame(struct json *json, const struct view_frame *frame)
{
	json_string(json, "module", frame->module);
	json_string(json, "function", frame->function);
	json_string(json, "kind", frame_kind_name(frame->kind));
}

static void put_json_row(struct json *json, const struct row *row)
{
	json_begin_object(json, NULL);
	if (row->function) {
		put_frame(json, row->function->frame);
		json_unsigned(json, "self", row->function->self.weight);
		json_unsigned(json, "total", row->function->total.weight);
	} else {
		json_string(json, "name", row->text);
	}
	if (row->process || row->thread)
		json_unsigned(json, "pid", (row->process ?: row->thread->process)->pid);
	if (row->thread)
		json_unsigned(json, "tid", row->thread->tid);
	put_amount(json, row->amount);
	json_end_object(json);
}

static void put_json_table(struct report *report, enum table table)
{
	static const char *const keys[] = { "processes", "threads", "labels", "bySelf", "byTotal", "byApplication" };
	CLEANUP(rows_free) struct rows rows = ranked_rows(report, table);
	json_begin_array(&report->json, keys[table]);
	for (size_t i = 0; i < MIN(rows.count, report->top); i++)
		put_json_row(&report->json, &rows.items[i]);
	json_end_array(&report->json);
}

static void put_json_callers(struct json *json, const struct callers *callers)
{
	json_begin_object(json, "callee");
	put_frame(json, callers->function->frame);
	put_amount(json, callers->function->total);
	json_end_object(json);
	json_unsigned(json, "otherMatches", callers->other_matches);
	json_begin_array(json, "callers");
	for (size_t i = 0; i < callers->row_count; i++) {
		json_begin_object(json, NULL);
		json_unsigned(json, "level", callers->rows[i].level);
		put_frame(json, callers->rows[i].frame);
		put_amount(json, callers->rows[i].amount);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_json(struct report *report)
{
	struct json *json = &report->json;
	json_begin_object(json, NULL);
	json_string(json, "metric", report->metric.name);
	json_string(json, "unit", metric_unit_name(report->metric.unit));
	json_bool(json, "wallClock", is_wall_clock(report));
	json_scaled(json, "durationMs", window_ns(report), MS_DECIMALS);
	put_amount(json, report->profile.all);
	json_unsigned(json, "weightWithoutStack", report->profile.without_stack.weight);
	if (report->callers_of)
		put_json_callers(json, &report->callers);
	for (enum table table = 0; table < TABLE_COUNT && !report->callers_of; table++)
		put_json_table(report, table);
	json_end_object(json);
	buffer_u8(&report->out, '\n');
}

static void put_text(struct report *report)
{
	print_heading(report);
	if (report->callers_of)
		print_callers(report);
	for (enum table table = 0; table < TABLE_COUNT && !report->callers_of; table++)
		print_table(report, table);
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
	(report->trace.json ? put_json : put_text)(report);
	return output_flush(&report->out, err);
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
	report.json.out = &report.out;
	struct error err;
	int rc = arguments_parse(&syntax, argc, argv, &report, &err);
	if (rc == 0)
		rc = run(&report, &err);
	buffer_free(&report.out);
	callers_free(&report.callers);
	profile_free(&report.profile);
	trace_view_destroy(report.view);
	return verb_exit_status(rc, &err);
}
