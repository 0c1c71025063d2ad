// Internal to trace/scope.c: the scopes that follow work across threads.
#pragma once
#include "trace/scope.h"

// Each narrows a scope whose threads and times are resolved, by its options.
MUST_CHECK int scope_select_requests(struct trace_scope *scope, struct trace *trace, struct error *err);
// It reads the trace.
MUST_CHECK int scope_select_activities(struct trace_scope *scope, struct trace *trace, struct error *err);
bool scope_activities_hold(const struct trace_scope *scope, struct trace *trace, const struct trace_event *event);
