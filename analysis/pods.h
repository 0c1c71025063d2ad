// Pods in answers. A trace without pods gets none of these members.
#pragma once
#include "analysis/result.h"
#include "trace/scope.h"

// Adds "namespace", "pod" and "container" to the record of a process.
void result_put_pod(struct result_value *record, const struct trace_pod *pod);
// Adds "pods" to a scope's record: each container with its "pids". Adds to `words` which pods those are.
void scope_put_pods(const struct trace *trace, const struct trace_scope *scope, struct result_value *record,
		    struct result_value *words);
