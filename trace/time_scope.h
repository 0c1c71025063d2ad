// Internal to the trace model: the part of a scope that is about time.
#pragma once
#include "trace/scope.h"

// Turns the options' clock into times of the trace, and begins the notices. ERROR_INPUT if the trace has no such time.
MUST_CHECK int scope_select_times(struct trace_scope *scope, struct trace *trace, struct error *err);
// Once it has its threads. It gets a notice of any holes.
void scope_find_recorded_times(struct trace_scope *scope, struct trace *trace);
