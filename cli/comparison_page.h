// `diff --format html`.
#pragma once
#include "analysis/analysis.h"
#include "cli/trace_options.h"

// The question has its answer. `output` is the user's --output, or NULL.
MUST_CHECK int comparison_page_write(const struct trace_options *options, const struct scoped_trace *before,
				     const struct scoped_trace *after, struct question *diff, const char *output,
				     struct error *err);
