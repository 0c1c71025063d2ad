#include "trace/async_callers.h"

#include "base/text.h"
#include "events/task_events.h"
#include "trace/continuations.h"
#include "trace/model.h"

#define MAX_TASKS (1 << 19) // In each of the two generations.
#define MAX_QUEUED_WORKERS (1 << 16)
#define MAX_NESTED_RUNS 1024
#define MAX_SKIPPED_RUNS 8

// What is known of a task is one stack. For an async method, it ends in the method's own state machine; for a delegate,
// in the call that started it.
struct task_run {
	const struct trace_stack *origin; // NULL if the task's creation is not in the trace.
	uint64_t start_ns;
	bool is_method;
	bool is_notification; // No run, but it ends with the same event.
};

struct running_tasks {
	struct task_run *runs; // The innermost is last.
	size_t count, capacity;
	struct task_run worker; // The pool's work item, if it is a worker of a loop.
};

// A stack from `first` down is the work of a task with these callers.
struct task_part {
	const struct trace_stack *first; // NULL if it is no task's.
	const struct trace_stack *callers;
};

bool trace_infers_callers(const struct trace *trace)
{
	return trace->task_gaps.processes.count && !trace->code.is_physical;
}

const char *trace_callers_warning(const struct trace *trace, const struct trace_scope *scope)
{
	for (size_t i = 0; trace_infers_callers(trace) && i < trace->contents.thread_count; i++) {
		const struct trace_process *process = trace->contents.threads[i]->process;
		const struct sampling_pause *pause =
			trace_sampling_next_pause(trace, NEED_AWAITS, process, scope->from_ns);
		if (scope->has_thread[i] && pause && pause->from_ns < scope->to_ns)
			return "The events of tasks were paused at times. The work of those times has no async "
			       "callers, so a caller's total is too low.";
	}
	return NULL;
}

static bool is_certain(const struct trace *trace, const struct trace_event *event, const struct task_run *run)
{
	return run->origin && run->start_ns >= trace->async_callers.disorder_ns && run->start_ns <= event->time_ns &&
	       task_events_are_whole(trace, event->thread->process, run->start_ns, event->time_ns);
}

// Precompiled and jitted code can spell a generic method in two ways.
static bool is_same_method(const struct trace_frame *a, const struct trace_frame *b)
{
	a = trace_frame_function(a);
	b = trace_frame_function(b);
	return a->module == b->module && a->short_name == b->short_name;
}

// Takes the innermost run of that method, or of a delegate if it is NULL, from the first *count. Others can lie within
// it that the stack does not show: those that are just beginning or ending. NULL if the run is unknown.
static const struct task_run *take_run(const struct running_tasks *thread, size_t *count,
				       const struct trace_frame *method)
{
	for (int skipped = 0; *count && skipped < MAX_SKIPPED_RUNS; skipped++) {
		const struct task_run *run = &thread->runs[--*count];
		if (run->is_notification)
			continue;
		if (!run->origin)
			return NULL;
		if (method ? run->is_method && is_same_method(run->origin->frame, method) : !run->is_method)
			return run;
	}
	*count = 0;
	return NULL;
}

static bool leads_to_delegate(const struct trace_stack *node)
{
	return node->frame->async_part == ASYNC_IN_CONTEXT || node->frame->async_part == ASYNC_CALLS_DELEGATE;
}

const struct trace_stack *async_callers_unknown(struct trace *trace)
{
	struct async_callers *state = &trace->async_callers;
	if (!state->unknown)
		state->unknown = intern_stack(
			&trace->interned, NULL,
			intern_function(&trace->interned, MARKER_MODULE, MARKER_UNKNOWN_CALLER, FRAME_NATIVE));
	return state->unknown;
}

// If the JIT inlines a delegate that calls an async method, the call looks like a resumption.
static bool may_be_first_call(const struct running_tasks *thread, const struct trace_stack *machine)
{
	const struct trace_stack *runner = machine->caller->caller;
	return (runner && runner->frame->async_part == ASYNC_RUNS_TASK) ||
	       (machine->frame->async_part == ASYNC_WORKER && !thread->count && thread->worker.origin);
}

// A delegate whose start is unknown stays where it is, since its thread may be waiting for it and so be its caller.
static struct task_part find_task_part(struct trace *trace, const struct trace_event *event,
				       const struct trace_stack *stack)
{
	const struct running_tasks *thread = &trace->async_callers.threads[event->thread->index];
	size_t run_count = thread->count;
	const struct trace_stack *delegate = NULL, *worker = NULL;
	for (const struct trace_stack *node = stack, *callee = NULL; node; callee = node, node = node->caller) {
		if (stack_is_resumption(node)) {
			size_t outer_count = run_count;
			const struct task_run *run = take_run(thread, &outer_count, node->frame);
			if ((run && outer_count + 1 == run_count) || !may_be_first_call(thread, node)) {
				bool is_known = run && is_certain(trace, event, run);
				return (struct task_part){ node, is_known ? run->origin->caller
									  : async_callers_unknown(trace) };
			}
		}
		if (node->frame->async_part == ASYNC_RUNS_TASK && callee && leads_to_delegate(callee)) {
			const struct task_run *run = take_run(thread, &run_count, NULL);
			if (delegate && run && is_certain(trace, event, run))
				return (struct task_part){ delegate, run->origin };
			worker = NULL;
		}
		if (node->frame->async_part == ASYNC_WORKER)
			worker = node;
		if (!leads_to_delegate(node))
			delegate = node;
	}
	if (worker && is_certain(trace, event, &thread->worker))
		return (struct task_part){ worker, thread->worker.origin };
	return (struct task_part){ 0 };
}

const struct trace_stack *async_callers_apply(struct trace *trace, const struct trace_event *event,
					      const struct trace_stack *stack, enum stack_detail detail)
{
	if (!stack || !task_gaps_has_process(&trace->task_gaps, event->thread->process))
		return stack;
	struct task_part part = find_task_part(trace, event, stack);
	return (part.first ? stack_graft(&trace->async_callers.grafts, part.callers, part.first, stack, detail) : NULL)
		       ?: stack;
}

// The event's logical stack from its root down to that frame of its thread's stack, as callers.
static const struct trace_stack *origin_at(struct trace *trace, const struct trace_event *event,
					   const struct trace_stack *last)
{
	if (!last)
		return NULL;
	struct task_part part = find_task_part(trace, event, last);
	if (!part.first)
		for (part.first = last; part.first->caller;)
			part.first = part.first->caller;
	return stack_graft_callers(&trace->async_callers.grafts, part.callers, part.first, last);
}

static const struct trace_stack *innermost_machine(const struct trace_stack *stack)
{
	while (stack && !frame_is_machine(stack->frame))
		stack = stack->caller;
	return stack;
}

// The call into the task library, such as Task.Run, without what that calls to write the event.
static const struct trace_stack *starting_call(const struct trace_stack *stack)
{
	const struct trace_stack *call = NULL;
	for (; stack; stack = stack->caller) {
		const struct trace_frame *frame = stack->frame;
		bool is_library = text_matches_any(
			frame->function,
			"System.Threading.Tasks.Task.|System.Threading.Tasks.Task`|System.Threading.Tasks.TaskFactory");
		if (is_library && !frame->async_part)
			call = stack;
		else if (call || frame->role != ASSEMBLY_FRAMEWORK)
			break;
	}
	return call ?: stack;
}

static uint64_t task_key(const struct trace_event *event, uint32_t id)
{
	return (uint64_t)event->thread->process->index << 32 | id;
}

// The lowest bit of a task's value says that it is a method. Tasks that never finish must not fill the memory, so those
// are forgotten that have not run while MAX_TASKS others were open.
static void remember_task(struct async_callers *state, uint64_t key, uintptr_t value)
{
	if (state->tasks[0].count >= MAX_TASKS) {
		map_free(&state->tasks[1]);
		state->tasks[1] = state->tasks[0];
		state->tasks[0] = (struct map){ 0 };
	}
	map_put(&state->tasks[0], key, (void *)value);
}

static void create_task(struct trace *trace, const struct trace_event *event, const struct task_event *task)
{
	bool is_method = task->task_kind == TASK_METHOD;
	if (!is_method && task->task_kind != TASK_DELEGATE)
		return;
	const struct trace_stack *stack = trace_thread_stack_of(trace, event, STACK_OF_LOCATIONS);
	const struct trace_stack *origin =
		origin_at(trace, event, is_method ? innermost_machine(stack) : starting_call(stack));
	if (origin)
		remember_task(&trace->async_callers, task_key(event, task->task_id), (uintptr_t)origin | is_method);
}

static void begin_run(struct trace *trace, const struct trace_event *event, const struct task_event *task)
{
	struct async_callers *state = &trace->async_callers;
	struct running_tasks *thread = &state->threads[event->thread->index];
	// The ends of the earlier ones may be among the missing events.
	if (thread->count && !task_events_are_whole(trace, event->thread->process,
						    thread->runs[thread->count - 1].start_ns, event->time_ns))
		thread->count = 0;
	if (thread->count == MAX_NESTED_RUNS) {
		thread->count /= 2;
		memcpy(thread->runs, thread->runs + thread->count, thread->count * sizeof(*thread->runs));
	}
	struct task_run run = { .start_ns = event->time_ns, .is_notification = task->kind == TASK_NOTIFY_BEGIN };
	if (!run.is_notification) {
		uint64_t key = task_key(event, task->task_id);
		uintptr_t value = (uintptr_t)map_get(&state->tasks[0], key);
		if (!value && (value = (uintptr_t)map_remove(&state->tasks[1], key)))
			remember_task(state, key, value);
		run.origin = (const struct trace_stack *)(value & ~(uintptr_t)1);
		run.is_method = value & 1;
	}
	*ARRAY_PUSH(thread->runs, thread->count, thread->capacity) = run;
}

// The frame of the loop, or of its worker, that queues the item; NULL for any other item.
static const struct trace_stack *queuing_loop(const struct trace_stack *stack)
{
	while (stack && stack->frame->async_part != ASYNC_LOOP && !frame_is_machine(stack->frame))
		stack = stack->caller;
	return stack && stack->frame->async_part != ASYNC_MACHINE ? stack : NULL;
}

static void queue_item(struct trace *trace, const struct trace_event *event, uint64_t key)
{
	struct map *queued = &trace->async_callers.queued_workers;
	if (!queuing_loop(trace_thread_stack_of(trace, event, STACK_OF_FUNCTIONS)))
		return;
	const struct trace_stack *loop = queuing_loop(trace_thread_stack_of(trace, event, STACK_OF_LOCATIONS));
	// A worker that queues the next one is not its caller.
	const struct trace_stack *origin = !loop ? NULL
					   : loop->frame->async_part == ASYNC_LOOP
						   ? origin_at(trace, event, loop)
						   : find_task_part(trace, event, loop).callers;
	if (queued->count >= MAX_QUEUED_WORKERS)
		map_free(queued);
	if (origin)
		map_put(queued, key, (void *)origin);
}

static int follow_task(void *context, const struct trace_event *event)
{
	struct trace *trace = context;
	struct async_callers *state = &trace->async_callers;
	struct running_tasks *thread = &state->threads[event->thread->index];
	struct task_event task;
	if (!task_event_parse(event->description, event->payload, &task))
		return 0;
	uint64_t key = task_key(event, task.task_id);
	if (task.kind == TASK_CREATED)
		create_task(trace, event, &task);
	else if (task.kind == TASK_FINISHED && !map_remove(&state->tasks[0], key))
		map_remove(&state->tasks[1], key);
	else if (task.kind == TASK_RUN_BEGIN || task.kind == TASK_NOTIFY_BEGIN)
		begin_run(trace, event, &task);
	else if (task.kind == TASK_WORK_END && thread->count)
		thread->count--;
	else if (task.kind == TASK_ITEM_QUEUED)
		queue_item(trace, event, key);
	else if (task.kind == TASK_ITEM_TAKEN)
		thread->worker =
			(struct task_run){ map_remove(&state->queued_workers, key), .start_ns = event->time_ns };
	return 0;
}

static void end_scan(void *context)
{
	struct trace *trace = context;
	struct async_callers *state = &trace->async_callers;
	for (size_t i = 0; i < trace->contents.thread_count; i++)
		free(state->threads[i].runs);
	free(TAKE(state->threads));
	map_free(&state->tasks[0]);
	map_free(&state->tasks[1]);
	map_free(&state->queued_workers);
	state->disorder_ns = 0;
}

struct trace_listener async_callers_listen(struct trace *trace)
{
	trace->async_callers.threads = xcalloc(trace->contents.thread_count + 1, sizeof(struct running_tasks));
	return (struct trace_listener){
		follow_task,	    trace, ROLE_BIT(ROLE_TASK), .takes_all_times = true, .takes_all_threads = true,
		.release = end_scan
	};
}
