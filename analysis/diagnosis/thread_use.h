// What each process's threads spent their time on. It is an analysis without a verb, whose state the rules read.
#pragma once
#include "analysis/categories.h"
#include "analysis/diagnosis/rule.h"
#include "trace/requests.h"
#include "trace/stack_sums.h"

// A function of the app, with the other code that it calls. In a process without such code, an innermost function.
struct hot_spot {
	const struct trace_frame *function;
	struct sample_sum sum;
	const struct trace_frame *line; // Its hottest.
	uint64_t line_ns;
	const struct trace_frame *leaf; // The innermost function in which most of its time lies.
	uint64_t leaf_ns;
	const struct trace_route *route; // For which most of its samples were taken, or NULL.
	uint64_t route_ns, route_request_count;
	bool has_cut_requests; // Of that route, so that they took more.
	uint64_t request_ns;   // For any route.
};

struct process_use {
	struct process_work work;
	bool is_managed; // It ran .NET code.
	// Triage may record only some requests, and those then weigh more. The failed ones ended with an exception.
	double request_weight, failed_request_weight;
	uint64_t recorded_request_count, failed_request_count;
	uint64_t failed_request_ns;
	uint64_t blocked_ns; // Waiting, but not idle.
	uint64_t cpu_samples;
	uint64_t unnamed_ns; // In jitted code that has no name, and has no caller in the app either.
	// The CPU time of the runtime's services that rules of their own judge, with all that they call, and of
	// tracing.
	uint64_t service_ns[CATEGORY_COUNT];
	uint64_t own_ns;	       // The rest, but for the spinning of idle pool threads.
	struct hot_spot hottest[2];    // The second may have no function, or both.
	struct hot_spot hottest_route; // By the time outside the app's code. It has no function and no line.
};

struct thread_use {
	struct map processes; // By the process's key.
	size_t busy_process_count;
	bool has_managed_process;
	uint64_t sample_count; // Of the CPU and of waits.

	const struct trace_scan *scan;
	struct stack_sums cpu; // By process, with lines. A label is the title of a route.
	struct map routes;     // By a process's key and a title's address.
	struct map entry_weights;
	struct stack_sums waits[FINDING_KIND_COUNT]; // Of requests, by the kind that they may show. Labels as above.
	struct map leads, lead_weights;
};

extern const struct analysis thread_use_analysis;

// The route whose requests spend most of the time that requests spend in a finding's function; or without a place, in
// its kind of work outside the app's code. NULL if none does.
const struct trace_route *thread_use_route_of(const struct thread_use *use, const struct finding *finding);
