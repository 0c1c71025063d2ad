// The calls that --calls has recorded, each from its entry to its end.
#pragma once
#include "events/call_pairs.h"
#include "trace/scan.h"

// Lasts for the call that gives it, but what it points to lasts with the trace. Equal texts are one pointer.
struct function_call {
	const char *function, *parameters; // "Shop!Cart.Add", and "(int)" or "".
	const struct trace_thread *thread;
	const struct trace_frame *frame;   // The function's, or NULL.
	const struct trace_stack *callers; // With lines; or NULL.
	bool is_recursive;		   // Its time is part of another call's of the same function.
	enum call_outcome outcome;
	uint64_t start_ns, duration_ns, cpu_ns; // The last only if it returned.
};

typedef void function_call_visitor(void *context, const struct function_call *call);

// Gives each call that begins within the scan's scope, as it ends. It costs nothing in a trace without calls.
void function_calls_listen(struct trace_scan *scan, function_call_visitor *visit, void *context);
