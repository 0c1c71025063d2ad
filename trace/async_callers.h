// Internal to the trace model: puts what a task runs under the callers that started the task.
//
// An async method gets its task at its first suspension, and the event for that has its callers on the stack; so has
// the event of Task.Run. Two more events enclose each later run of the task on its thread. A stack from within such a
// run gets those callers in place of the pool, the timer or whatever else resumed it. The callers of a task that is
// created within a run are joined in the same way, so the chain is made once for each task, and holds for tasks that
// nothing awaits directly, such as those of WhenAll. The workers of Parallel.ForEachAsync are no tasks but work items,
// which the pool's own events link.
//
// The events say which task a thread is running only while none is missing. So a run counts only if no pause or loss
// lies between its start and the stack's time, and if the stack has the task's own method.
#pragma once
#include "trace/scan.h"
#include "trace/stack_grafts.h"

// Start with { .grafts.interned = ... }.
struct async_callers {
	struct stack_grafts grafts;
	const struct trace_stack *unknown; // The root of MARKER_UNKNOWN_CALLER, once it is needed.
	// The rest is that of a scan.
	struct running_tasks *threads; // By index; NULL outside a scan that follows tasks.
	struct map tasks[2];	       // The younger and the older.
	struct map queued_workers;
	uint64_t disorder_ns; // The events up to this time may not have come in order.
};

// For a scan of a trace that infers callers. The listener must come first, and all others must take their events in
// order of time.
struct trace_listener async_callers_listen(struct trace *trace);
// Takes the thread's stack of an event that is being visited.
const struct trace_stack *async_callers_apply(struct trace *trace, const struct trace_event *event,
					      const struct trace_stack *stack, enum stack_detail detail);
// The root of an async method whose callers are not known.
const struct trace_stack *async_callers_unknown(struct trace *trace);
