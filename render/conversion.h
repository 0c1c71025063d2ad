// What the writers of other tools' formats and of the page share.
#pragma once
#include "analysis/analysis.h"
#include "render/conversion_output.h"
#include "trace/stack_sums.h"

// Where the page is to take source text from.
struct source_folder {
	int fd;
	size_t found_count; // The files that it then held.
};

struct conversion {
	struct trace *trace;
	const struct trace_scope *scope;
	struct metric metric;	       // Unused by the timeline, which shows everything.
	const char *title;	       // The trace's name.
	bool is_metric_named;	       // By the user.
	struct source_folder *sources; // Or NULL.
	// Of the page that compares: what with, and the answer of `diff`.
	const struct conversion *baseline;
	struct question *comparison;
};

// It words a failure to read the trace; a failure to write stays in `out`.
typedef int conversion_writer(const struct conversion *conversion, struct conversion_output *out, struct error *err);

// Borrows fd, which need not be seekable; fd_name is for messages.
MUST_CHECK int conversion_write(const struct conversion *conversion, conversion_writer *write, int fd,
				const char *fd_name, struct error *err);
// Says why the scope has no sample of the metric. Returns -ENODATA.
int conversion_explain_emptiness(const struct conversion *conversion, struct error *err);
// Fills the sums with the metric's samples, in one pass. ERROR_INPUT if the scope has none.
MUST_CHECK int conversion_sum(const struct conversion *conversion, struct stack_sums *sums, struct error *err);
MUST_CHECK int conversion_sum_in_detail(const struct conversion *conversion, enum stack_detail detail,
					struct stack_sums *sums, struct error *err);
