// What a report of the metric `live` says beside its rankings: each line's and type's age, and how sure the figures
// are.
#pragma once
#include "analysis/result.h"
#include "trace/live_objects.h"

// `objects` must not move until the scan has ended.
void live_report_listen(struct live_objects *objects, struct trace_scan *scan);
// With a limit of 0 it adds no table.
void live_report_put(const struct live_objects *objects, size_t row_limit, struct result *result);
