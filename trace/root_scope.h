// Internal to scopes: --root and --benchmark, which select by what a stack holds.
//
// BenchmarkDotNet runs a benchmark in a generated method, WorkloadAction, for its pilot and warm-up as well. Only the
// events of its engine tell the measured iterations. Within those, other threads' managed code works for the
// benchmark too, as the continuations of an async one do.
#pragma once
#include "trace/scope.h"

// Reads the trace for its functions, and fills in the scope's root and measured times. It may narrow its threads.
MUST_CHECK int scope_select_root(struct trace_scope *scope, struct trace *trace, struct error *err);
// NULL is allowed.
void scope_root_destroy(struct scope_root *root);
