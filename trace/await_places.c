#include "trace/await_places.h"

#include "trace/request_scope.h"

// A thread can keep a stale activity id (activity_witnesses.h). One that it was given within the current run is not,
// and nor is one that agrees with what is known of the running task.
static uint32_t unwitnessed_owner(const struct await_tracker *tracker, const struct activity_spans *spans,
				  bool *ret_is_fresh)
{
	const struct trace_event *event = tracker->event;
	struct activity_path path = activity_path_of(event->raw->activity_id);
	if (activity_path_is_empty(&path))
		return NO_OWNER;
	*ret_is_fresh = memcmp(event->raw->activity_id, tracker->thread->outer_activity_id, GUID_SIZE) != 0;
	return activity_spans_owner(spans, event->thread->process->index, &path, event->time_ns);
}

static const struct trace_request *request_of_event(const struct await_tracker *tracker)
{
	struct trace *trace = tracker->trace;
	const struct trace_request *request = trace_request_of(trace, tracker->event);
	bool is_fresh;
	uint32_t owner = request ? NO_OWNER : unwitnessed_owner(tracker, &trace->request_index.spans, &is_fresh);
	if (owner == NO_OWNER)
		return request;
	request = &trace_requests(trace)->items[owner];
	const struct async_task *running = running_task(tracker->thread);
	return is_fresh || (running && running->request == request) ? request : NULL;
}

static bool is_in_activities(const struct await_tracker *tracker)
{
	const struct trace_scope *scope = tracker->scope;
	if (!scope->activities.count || scope_activities_hold(scope, tracker->trace, tracker->event))
		return true;
	bool is_fresh;
	if (scope->activities_are_of_threads || unwitnessed_owner(tracker, &scope->activities, &is_fresh) == NO_OWNER)
		return false;
	const struct async_task *running = running_task(tracker->thread);
	return is_fresh || (running && running->is_in_scope);
}

void await_take_context(const struct await_tracker *tracker, struct async_task *task)
{
	const struct trace_scope *scope = tracker->scope;
	const struct trace_request *request = request_of_event(tracker);
	task->thread = tracker->event->thread;
	task->request = request;
	if (request || !scope->has_request)
		task->is_in_scope = scope->has_thread[task->thread->index] && is_in_activities(tracker) &&
				    (!request || trace_scope_has_request(scope, request));
	else
		task->is_in_scope = trace_scope_has_event(scope, tracker->trace, tracker->event);
}

void await_take_place(const struct await_tracker *tracker, struct async_task *task,
		      const struct trace_stack *(*cut)(const struct trace_stack *))
{
	const struct trace_stack *line = cut(trace_detailed_stack_of(tracker->trace, tracker->event, STACK_OF_LINES));
	task->stack = line ? cut(trace_detailed_stack_of(tracker->trace, tracker->event, tracker->detail)) : NULL;
	task->place = line ? line->frame : NULL;
	await_take_context(tracker, task);
}

void await_forget_line(const struct await_tracker *tracker, struct async_task *task)
{
	if (!is_app_method(task))
		return;
	const struct trace_stack *callers = task->stack ? task->stack->caller : NULL;
	if (!task->stack && trace_infers_callers(tracker->trace))
		callers = async_callers_unknown(tracker->trace);
	task->stack = intern_stack(&tracker->trace->interned, callers, task->function);
	task->place = task->function;
}
