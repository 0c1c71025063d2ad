// The part of a trace that a question is about. It is resolved once, and every scan takes it.
#pragma once
#include "trace/activity_spans.h"
#include "trace/requests.h"

// As the user gave them. A zeroed struct selects everything.
struct scope_options {
	const char *host;    // As trace_host_is_named takes it.
	const char *process; // A pid, or a name in any case; either may end in "@HOST".
	const char *pod;     // A pattern, as events/pod_path.h describes it.
	const char *thread;  // A tid, or a name in any case.
	uint64_t from_ns;
	uint64_t to_ns; // Exclusive; 0 for the end.
	// It takes the place of those, unless it may be durations too, as in 00:01:30,00:02:00, and those start within
	// a trace of one file. A set must have been opened with it.
	struct clock_range clock;
	bool clock_may_be_durations;
	const char *route;    // With or without its method; or a path that it has served.
	const char *trace_id; // Or a traceparent.
	const char *activity; // The name of a span or a Start event, with or without its source.
	const char *root;     // A function's name, or a part of it.
	bool benchmark;
	bool physical;	   // Whoever opens the trace calls trace_keep_stacks_physical.
	bool lists_events; // Each is shown, so none may be in the scope by an estimate.
};

struct trace_scope {
	uint64_t from_ns;
	uint64_t to_ns;			  // Exclusive; UINT64_MAX for the end.
	bool *has_thread;		  // By index.
	struct scope_options options;	  // Its texts are borrowed.
	bool *has_request;		  // By index; NULL unless requests are selected.
	struct route_estimate *estimate;  // NULL unless a route's requests were sampled.
	struct activity_spans activities; // Empty unless activities are selected.
	bool activities_are_of_threads;	  // They have no ids, and their keys are their threads' indexes.
	bool has_trace_id;		  // No request has the trace id, so it selects spans.
	uint8_t trace_id[TRACE_ID_SIZE];
	const char *warning; // What every answer should say of the scope; or NULL.
	// The same for what concerns its files and its times. They live as long as the trace.
	const char **notices;
	size_t notice_count;
	struct clock_span clock_span;  // If its options still have a clock.
	struct time_stretch *recorded; // For any of its processes, whatever its times. Joined.
	size_t recorded_count;
	struct scope_root *root; // NULL unless it selects by stacks.
	// A benchmark's measured iterations, in order. If there are any, the times between them lie outside.
	struct time_stretch *stretches;
	size_t stretch_count;
	double operations; // How often the benchmark ran in them.
};

// ERROR_INPUT if the options match nothing, or start after the trace's end. Free the scope whatever this returns.
MUST_CHECK int trace_scope_resolve(struct trace_scope *scope, struct trace *trace, const struct scope_options *options,
				   struct error *err);
// Also serves as a CLEANUP guard, for a zeroed struct too.
void trace_scope_free(struct trace_scope *scope);

// A new array, by the process's index: whether the scope has one of its threads.
bool *trace_scope_processes(const struct trace_scope *scope, const struct trace *trace);

// From its start to its end, or the trace's.
uint64_t trace_scope_duration_ns(const struct trace_scope *scope, const struct trace *trace);
// How much of that was recorded for any of its processes. Rates are taken over this.
uint64_t trace_scope_recorded_ns(const struct trace_scope *scope);
// The same for one process.
uint64_t trace_scope_process_ns(const struct trace_scope *scope, const struct trace_process *process);
// These leave out the files whose options gave none of `needs`, of enum trace_need; with 0, no file.
uint64_t trace_scope_ns_with(const struct trace_scope *scope, const struct trace *trace, unsigned needs);
uint64_t trace_scope_process_ns_with(const struct trace_scope *scope, const struct trace *trace,
				     const struct trace_process *process, unsigned needs);
// A new array, as the scope's `recorded`.
struct time_stretch *trace_scope_times_with(const struct trace_scope *scope, const struct trace *trace, unsigned needs,
					    size_t *ret_count);
// As trace_scope_ns_with, but without the times between a benchmark's iterations.
uint64_t trace_scope_covered_ns(const struct trace_scope *scope, const struct trace *trace, unsigned needs);
// How much of an interval lies within its stretches.
uint64_t trace_scope_overlap_ns(const struct trace_scope *scope, uint64_t start_ns, uint64_t end_ns);

static inline bool trace_scope_has_time(const struct trace_scope *scope, uint64_t time_ns)
{
	return time_ns >= scope->from_ns && time_ns < scope->to_ns &&
	       (!scope->stretch_count || trace_scope_overlap_ns(scope, time_ns, time_ns + 1));
}

// Whether --root and --benchmark, if given, select a stack, which may be NULL. A metric's samples are selected so, and
// other events if their listener asks for it.
bool trace_scope_has_stack(const struct trace_scope *scope, const struct trace_stack *stack);
// Of a stack that they select: the part from the outermost call of the root on.
const struct trace_stack *trace_scope_cut_stack(const struct trace_scope *scope, const struct trace_stack *stack);

// Whether the event is of the scope's threads, while they worked for its requests and activities. Its time may still
// lie outside. Where the requests of --route were sampled, that is an estimate.
bool trace_scope_has_event(const struct trace_scope *scope, struct trace *trace, const struct trace_event *event);

// Whether --route and --trace-id, if given, select it.
static inline bool trace_scope_has_request(const struct trace_scope *scope, const struct trace_request *request)
{
	return !scope->has_request || scope->has_request[request->index];
}

// What to say of totals by caller if the events that give async callers were paused within the scope; or NULL.
const char *trace_callers_warning(const struct trace *trace, const struct trace_scope *scope);

// Cuts an interval to the scope's times. False if none of it lies within them.
bool trace_scope_clip(const struct trace_scope *scope, uint64_t *start_ns, uint64_t *end_ns);
