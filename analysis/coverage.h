// Says in a result what was recorded, and so what an empty answer means.
#pragma once
#include "analysis/result.h"
#include "trace/needs.h"
#include "trace/scan.h"

// For `info`: what was switched on, and which needs that serves.
void coverage_put(const struct trace *trace, struct result *result);
// Warns if the events were sampled, or not recorded for the scope's processes. Says so if they were, and none occurred.
void coverage_explain_absence(const struct trace_scan *scan, unsigned needs, struct result *result);
