// What the metrics and the overview need of the view beyond trace.h.
#pragma once
#include "report/trace.h"

// As trace_view_scan, but whatever the filter's times: a wait that ends after them may have begun within them.
MUST_CHECK int trace_view_scan_all_times(struct trace_view *view, view_event_visitor *visit, void *context,
					 struct error *err);
// A copy that lives as long as the view. Equal texts give one pointer.
const char *trace_view_keep_text(struct trace_view *view, const char *text);
