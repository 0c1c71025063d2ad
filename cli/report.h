// The report verb's tables, and the two forms of its output.
#pragma once
#include "base/buffer.h"
#include "cli/trace_options.h"
#include "report/callers.h"

struct report {
	struct trace_options trace;
	const char *metric_name;
	const char *callers_of;
	size_t top, top_tasks;

	struct trace_view *view;
	struct metric metric;
	struct profile profile;
	struct callers callers;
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

struct ranking {
	struct row *items;
	size_t count, capacity;
};

// The heaviest first.
struct ranking report_rank(const struct report *report, enum table table);
void ranking_free(struct ranking *rows);

// How much of the trace's time passes the filter.
uint64_t report_window_ns(const struct report *report);
// Whether the samples are the runtime's own, which count waiting threads too.
bool report_is_wall_clock(const struct report *report);

void report_put_text(const struct report *report, struct buffer *out);
void report_put_json(const struct report *report, struct buffer *out);
