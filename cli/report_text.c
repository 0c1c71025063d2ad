#include <inttypes.h>

#include "cli/report.h"
#include "cli/trace_text.h"
#include "render/units.h"

static void put_heading(const struct report *report, struct buffer *out)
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
	buffer_printf(&line, "%s: %s", report_is_wall_clock(report) ? "Thread time" : words[metric->kind].title ?: metric->name,
		      format_weight(all.weight, metric->unit).text);
	if (words[metric->kind].samples)
		buffer_printf(&line, " in %s %s,", format_count(all.samples).text, words[metric->kind].samples);
	put_line(out, "%s during %s", buffer_string(&line), format_duration(report_window_ns(report)).text);
	if (report_is_wall_clock(report))
		put_line(out, "These are the runtime's samples: they count waiting threads too, at 1 ms each.");
	if (without_stack.samples)
		put_line(out, "%s of it has no stack.", format_percent(without_stack.weight, all.weight).text);
	uint64_t lost = trace_view_contents(report->view)->lost_count;
	if (lost)
		put_line(out, "The recording lost %s events; see rec-trace info.", format_count(lost).text);
}

static void put_row(const struct report *report, enum table table, const struct row *row, struct buffer *out)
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
	put_line(out, "%8s %10s %s", format_percent(row->amount.weight, all).text,
		 format_weight(row->amount.weight, report->metric.unit).text, buffer_string(&what));
}

static void put_table(const struct report *report, enum table table, struct buffer *out)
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
	CLEANUP(ranking_free) struct ranking rows = report_rank(report, table);
	if (!rows.count)
		return;
	const char *rest = headings[table].rest;
	if (table == TABLE_LABELS && report->metric.kind == METRIC_OFF_CPU)
		rest = " Kind of wait";
	else if (table == TABLE_TOTAL && report->top == SIZE_MAX)
		rest = "    Self  Function";
	buffer_printf(out, "\n%8s %10s %s\n", headings[table].share, "", rest);
	size_t shown = MIN(rows.count, table <= TABLE_THREADS ? report->top_tasks : report->top);
	for (size_t i = 0; i < shown; i++)
		put_row(report, table, &rows.items[i], out);
	put_rest(out, shown, rows.count);
}

static void put_callers(const struct report *report, struct buffer *out)
{
	const struct callers *callers = &report->callers;
	const struct profile_function *function = callers->function;
	uint64_t all = report->profile.all.weight;
	if (callers->other_matches)
		put_line(out, "The name fits %s lighter functions too; give more of it to see one of those.",
			 format_count(callers->other_matches).text);
	buffer_printf(out, "\n%8s %10s  Function, and below it its callers\n", "Total", "");
	put_line(out, "%8s %10s  %s", format_percent(function->total.weight, all).text,
		 format_weight(function->total.weight, report->metric.unit).text, function->frame->text);
	for (size_t i = 0; i < callers->row_count; i++) {
		const struct caller_row *row = &callers->rows[i];
		// Only a fork indents, so a long chain of single callers stays on the screen.
		bool continues = i ? row->level == row[-1].level + 1 && row->forks == row[-1].forks : !row->forks;
		put_line(out, "%8s %10s  %*s%s", format_percent(row->amount.weight, all).text,
			 format_weight(row->amount.weight, report->metric.unit).text, 2 * (row->forks + 1),
			 continues ? "" : "+ ", row->frame->text);
	}
}

void report_put_text(const struct report *report, struct buffer *out)
{
	put_heading(report, out);
	if (report->callers_of)
		put_callers(report, out);
	for (enum table table = 0; table < TABLE_COUNT && !report->callers_of; table++)
		put_table(report, table, out);
}
