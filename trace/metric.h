// A trace's events as weighted samples.
#pragma once
#include "trace/needs.h"
#include "trace/scan.h"
#include "trace/wait_purpose.h"

enum metric_kind {
	METRIC_CPU, // Without CPU samples, the runtime's thread samples, which include waiting threads.
	METRIC_OFF_CPU,
	METRIC_ALLOC,
	METRIC_EXCEPTIONS, // Throws, without their rethrows.
	METRIC_CONTENTION,
	// Blocking on tasks and wait handles. A thread's waits are the kernel's until its first WaitHandleWait event,
	// and the runtime's from then on.
	METRIC_WAIT,
	METRIC_RETHROWS,
	METRIC_AWAIT,
	METRIC_LIVE,
	METRIC_NATIVE_LIVE,
	METRIC_EVENT, // The last.
};

enum metric_unit {
	UNIT_COUNT,
	UNIT_NANOSECONDS,
	UNIT_BYTES,
};

// "count", "nanoseconds" or "bytes".
const char *metric_unit_name(enum metric_unit unit);

struct metric_feed;
typedef void metric_source(const struct metric_feed *feed, struct trace_listener *listener);

// A row of the table of metrics.
struct metric_info {
	const char *name; // NULL for METRIC_EVENT, as is the title.
	enum metric_unit unit;
	unsigned needs;
	metric_source *source;
	const char *title;   // Of its total: "CPU time".
	const char *samples; // What its samples are called: "waits"; NULL if each weighs 1.
	bool is_sampled;     // Few samples make a thin answer.
};

const struct metric_info *metric_info(enum metric_kind kind);

struct sample_sum {
	uint64_t weight;
	uint64_t samples;
};

// What a scan finds beside its samples.
struct metric_findings {
	uint64_t rethrows;
	uint64_t doubtful_weight;		       // Of the samples to which the caveat applies.
	const char *caveat;			       // Or NULL.
	struct sample_sum purposes[PURPOSE_COUNT];     // Of waits, also of those that are set aside.
	uint64_t open_weight;			       // Of the waits and awaits that last to the trace's end.
	uint64_t earlier_weight, inferred_line_weight; // Of awaits; see struct trace_await.
	double variance;			       // Of the total of native-live.
};

struct metric {
	enum metric_kind kind;
	enum metric_unit unit;
	const char *name;
	unsigned needs; // 0 for an event.
	enum stack_detail detail;
	bool in_time_order;   // Its samples come in order of time, and not in the file's, which is cheaper.
	bool of_all_threads;  // Also the CPU samples of threads outside the scope.
	bool ignores_scope;   // No CPU sample or wait is left out or clipped, and each wait has its request.
	bool names_requests;  // Each wait has its request, also within the scope.
	bool sets_idle_aside; // It gives no wait of an idle thread.
	bool starts_at_root;  // Under --root and --benchmark, its stacks lack the root's callers.
	struct metric_findings *findings; // Borrowed, and filled by the scan; may be NULL.
};

struct trace_sample {
	// A wait, a contention or a sample of thread time ends at time_ns and began length_ns earlier; it is clipped to
	// the scope's times.
	uint64_t time_ns;
	uint64_t weight;
	const struct trace_thread *thread;
	const struct trace_stack *stack; // NULL if it has none.
	const char *label; // The type allocated or thrown, or the kind of wait; or NULL. Equal labels are one pointer.
	bool is_continuation;		 // No sample of its own: a later part of a long wait, or a stand-in.
	bool is_large_object;		 // An allocation on the large object heap.
	const struct trace_event *event; // Of a CPU sample.
	// The rest is for waits.
	const struct trace_request *request; // Or NULL.
	bool is_ongoing;		     // The thread was still waiting at time_ns.
	uint64_t length_ns;		     // The weight, unless the wait was sampled and stands for others too.
	uint64_t runnable_ns; // The last part of the weight, in which the thread was ready and had no CPU.
	enum wait_purpose purpose;
	struct wait_marks marks;
};

static inline uint64_t trace_sample_start_ns(const struct trace_sample *wait)
{
	return wait->time_ns - wait->length_ns;
}

// From when the thread wanted a CPU.
static inline uint64_t trace_sample_woken_ns(const struct trace_sample *wait)
{
	double scale = wait->weight > wait->length_ns ? (double)wait->length_ns / wait->weight : 1;
	return wait->time_ns - MIN((uint64_t)(wait->runnable_ns * scale), wait->length_ns);
}

#define METRIC_NAMES \
	"cpu (the default), off-cpu, wait, await, alloc, live, native-live, exceptions, rethrows, contention"
#define METRIC_HELP METRIC_NAMES ", or an event's name"

// name is one of METRIC_HELP's, or an event's name with or without its provider, in any case; it is borrowed.
// It fails as trace_require does, so a metric that is found may have no sample.
MUST_CHECK int metric_find(const struct trace *trace, const char *name, struct metric *ret, struct error *err);
// Fails if the metric cannot tell which of its samples lie in the scope.
MUST_CHECK int metric_check_scope(const struct metric *metric, const struct trace_scope *scope, struct error *err);
// The first of those that the trace has; else the causes of collections; else the event with the most stacks.
// ERROR_INPUT, -ENODATA, if nothing has a stack.
MUST_CHECK int metric_find_any(struct trace *trace, const struct trace_scope *scope, struct metric *ret,
			       struct error *err);

// Whether its samples are the runtime's own, which count waiting threads too.
bool metric_is_wall_clock(const struct trace *trace, const struct metric *metric);

// The sample lasts for the call, and what it points to as long as the trace.
typedef void trace_sample_visitor(void *context, const struct trace_sample *sample);
// Makes the scan give the metric's samples to visit.
void metric_listen(struct trace_scan *scan, const struct metric *metric, trace_sample_visitor *visit, void *context);
