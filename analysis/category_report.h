// report --categories: a metric's samples by the kind of work.
#pragma once
#include "analysis/categories.h"
#include "analysis/result.h"
#include "trace/stack_sums.h"

// Start with a zeroed struct.
struct category_report {
	struct categorizer categorizer;
	struct sample_sum sums[CATEGORY_COUNT];
	uint64_t kernel_weights[CATEGORY_COUNT]; // Of the kernel's samples, by the category that entered the kernel.
};

// The report must not move until the scan has ended.
void category_report_listen(struct category_report *report, struct trace_scan *scan, const struct metric *metric);
// Adds and shows the table byCategory.
void category_report_put(const struct category_report *report, enum metric_unit unit, struct result *result);
void category_report_free(struct category_report *report);
