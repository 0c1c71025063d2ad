// What a report of waits says beside its rankings: what they were for, what was set aside, and what it does not cover.
#pragma once
#include "analysis/result.h"
#include "trace/metric.h"

// Start with a zeroed struct, which must not move until the scan has ended.
struct wait_report {
	uint64_t blocked_ns; // For contention: the time in the other ways to block.
};

void wait_report_listen(struct wait_report *report, struct trace_scan *scan, const struct metric *metric);
// Adds nothing unless the metric, which must have findings, is one of waits. `weight` is the sum of its samples.
void wait_report_put(const struct wait_report *report, const struct trace_scan *scan, const struct metric *metric,
		     uint64_t weight, struct result *result);
