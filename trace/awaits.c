// An async method awaits from when it stops until it runs again. Why it goes on is known by then: the task that it
// awaited has an outcome, and for any other awaitable the stack tells who resumes it, or who queued it.
#include "trace/awaits.h"

#include "trace/await_outcomes.h"
#include "trace/await_places.h"
#include "trace/task_clock.h"

#define MAX_TASKS 400000
#define MAX_ITEMS 100000
#define MAX_NESTING 256
#define MAX_UNSEEN_IDS 8 // That an id which was given just now lies above the highest known.

// A task that was not seen to begin is older than the recording, unless that has missed some.
static struct async_task *meet_task(struct await_tracker *tracker, uint32_t id)
{
	const struct trace_event *event = tracker->event;
	struct async_task *task = find_task(tracker, event->thread, id);
	if (task || !id)
		return task;
	if (tracker->tasks.count == MAX_TASKS) {
		tracker->was_full = true;
		return NULL;
	}
	bool is_fresh = id - tracker->process->highest_id - 1 < MAX_UNSEEN_IDS;
	const struct trace_process *process = event->thread->process;
	bool is_older =
		!tracker->process->window &&
		(is_fresh || (!tracker->was_full && task_events_are_whole(tracker->trace, process,
									  tracker->process->start_ns, event->time_ns)));
	uint64_t since_ns =
		is_older ? 0 : MIN(task_clock_date(&tracker->trace->task_clocks, process, id), event->time_ns);
	uint64_t born_ns = since_ns ?: tracker->process->start_ns;
	task = xmalloc(sizeof(*task));
	*task = (struct async_task){ .references = 1,
				     .id = id,
				     .born_ns = born_ns,
				     .since_ns = born_ns,
				     .began_before = !since_ns,
				     .thread = event->thread };
	map_put(&tracker->tasks, task_key(event->thread, id), task);
	return task;
}

static const struct trace_stack *app_caller_of_method(const struct trace_stack *stack)
{
	stack = stack_machine(stack);
	return stack ? stack_plain_app_caller(stack->caller) : NULL;
}

static void suspend(struct await_tracker *tracker, struct async_task *task, struct async_task *awaited)
{
	struct await_thread *thread = tracker->thread;
	task_hold(awaited);
	task_release(task->awaited);
	task->awaited = awaited;
	task->form = awaited ? AWAIT_OF_TASK : AWAIT_OF_OTHER;
	task->is_suspended = true;
	task->began_before = false;
	task->since_ns = tracker->event->time_ns;
	if (thread->iterator_id == task->id)
		return;
	struct async_task *iterator = find_task(tracker, task->thread, thread->iterator_id);
	if (iterator && !awaited && !task->is_iterator) {
		iterator->partner_id = task->id;
		task->partner_id = iterator->id;
	}
	thread->iterator_id = 0;
}

static void create_task(struct await_tracker *tracker, const struct task_event *event)
{
	struct await_thread *thread = tracker->thread;
	tracker->process->highest_id = MAX(tracker->process->highest_id, event->task_id);
	struct async_task *task = meet_task(tracker, event->task_id);
	if (!task || task->is_finished)
		return;
	task->kind = event->task_kind;
	task->born_ns = task->since_ns = tracker->event->time_ns;
	task->began_before = false;
	await_take_gates(task, running_task(thread));
	const struct trace_stack *stack = own_stack(tracker);
	if (task->kind == TASK_METHOD) {
		const struct trace_stack *machine = stack_machine(stack);
		task->function = machine ? machine->frame : NULL;
		task->is_iterator = machine && stack_is_iterator(machine);
		if (is_app_method(task) || app_caller_of_method(stack))
			await_take_place(tracker, task, is_app_method(task) ? stack_machine : app_caller_of_method);
		suspend(tracker, task, NULL);
		thread->iterator_id = task->is_iterator ? task->id : 0;
	} else if (stack_plain_app_caller(stack)) {
		await_take_place(tracker, task, stack_plain_app_caller);
	}
	// Until it ends, nothing says which tasks a combined one waits for. They have usually been started just before.
	task->has_app_work = task->kind == TASK_UNWRAP ||
			     (task->kind == TASK_COMBINED && (thread->app_orphan_id || thread->has_begun_loop));
	if (task->has_app_work || is_app_method(task))
		thread->app_orphan_id = task->id;
}

static void begin_wait(struct await_tracker *tracker, const struct task_event *event)
{
	struct await_thread *thread = tracker->thread;
	struct async_task *task = meet_task(tracker, event->awaiter_id), *awaited = meet_task(tracker, event->task_id);
	if (thread->app_orphan_id == event->task_id)
		thread->app_orphan_id = 0;
	if (!task || !awaited || task == awaited || task->is_finished)
		return;
	awaited->has_app_work |= thread->has_begun_loop && awaited->kind == TASK_UNKNOWN;
	thread->has_begun_loop = false;
	const struct trace_stack *machine = task->function ? NULL : stack_machine(own_stack(tracker));
	task->function = machine ? machine->frame : task->function;
	task->kind = TASK_METHOD;
	if (is_app_method(task))
		await_take_place(tracker, task, stack_machine);
	suspend(tracker, task, awaited);
	if (is_app_method(task) && task->stack && !is_app_method(awaited) && !awaited->has_app_work) {
		struct trace_await await = await_at(task, await_own_kind(tracker, awaited));
		await_output_note_line(&tracker->output, &await, AWAIT_OF_TASK);
	}
}

static void place_work(struct await_tracker *tracker, struct work *work, const struct trace_frame *function)
{
	work->task->function = function;
	work->box = NULL;
	await_forget_line(tracker, work->task);
	await_count(tracker, work->task, &work->unplaced, false);
	task_release(TAKE(work->unplaced.awaited));
}

// A method that is older than the recording shows its function on the first stack of its own.
static void look_for_function(struct await_tracker *tracker)
{
	struct work *work = innermost_work(tracker->thread);
	const struct trace_frame *function =
		work && work->box ? await_clues_resumed(&tracker->clues, own_stack(tracker)) : NULL;
	if (!function)
		return;
	await_take_context(tracker, work->task);
	place_work(tracker, work, function);
}

static struct work *push_work(struct await_thread *thread, struct async_task *task, bool is_run)
{
	if (thread->depth == MAX_NESTING) {
		thread->excess_depth++;
		return NULL;
	}
	struct work *work = ARRAY_PUSH(thread->works, thread->depth, thread->capacity);
	*work = (struct work){ task_hold(task), .run_number = is_run && task ? ++task->run_count : is_run };
	return work;
}

static void pop_work(struct await_thread *thread)
{
	struct work *work = &thread->works[--thread->depth];
	task_release(work->unplaced.awaited);
	task_release(work->task);
}

static void clear_thread(struct await_thread *thread)
{
	while (thread->depth)
		pop_work(thread);
	thread->item = (struct outcome){ 0 };
	thread->excess_depth = thread->ended_wait_id = thread->iterator_id = thread->app_orphan_id = 0;
	thread->has_begun_loop = false;
}

// The await that the task comes from. It holds the awaited task.
static struct ended_await end_await(struct await_tracker *tracker, struct async_task *task, uint32_t awaited_id)
{
	uint64_t now_ns = tracker->event->time_ns;
	struct async_task *awaited = meet_task(tracker, awaited_id);
	struct ended_await ended = { .end_ns = now_ns, .form = AWAIT_OF_TASK };
	// Without its keyword and level, the runtime does not say which await ends.
	if (!awaited && task->awaited && task->awaited->is_finished && task->since_ns >= tracker->process->window_ns)
		awaited = task->awaited;
	if (awaited) {
		ended.outcome = awaited->outcome;
		ended.awaited = task_hold(awaited);
	} else {
		struct waker waker = await_clues_waker(&tracker->clues, own_stack(tracker), TASK_RUN_BEGIN);
		const struct work *work = innermost_work(tracker->thread);
		ended.outcome = await_find_waker(tracker, waker);
		ended.form = task->is_suspended || tracker->process->window ? AWAIT_OF_OTHER : AWAIT_OF_EITHER;
		if (waker.place == WAKER_IN_TASK && work && work->run_number && work->task && !waker.passes_app_call) {
			ended.form = AWAIT_OF_OTHER;
			work->task->is_iterator = true;
			work->task->partner_id = task->id;
		}
	}
	if (task->is_suspended && task->awaited == awaited) {
		ended.begin_ns = await_begin_ns(tracker, task);
	} else {
		// It began unseen: after what was last seen of the task, and as the awaited one got its id.
		const struct sampling_pause *pause =
			trace_sampling_next_pause(tracker->trace, NEED_AWAITS, task->thread->process, task->since_ns);
		bool was_cut = task->is_suspended && pause && pause->from_ns < now_ns;
		ended.begin_ns = MAX(was_cut ? pause->from_ns : task->since_ns,
				     awaited ? awaited->born_ns : tracker->process->window_ns);
		if (was_cut)
			await_abandon(tracker, task, now_ns);
		await_forget_line(tracker, task);
	}
	task->is_suspended = false;
	task->since_ns = now_ns;
	task->partner_id = task->is_iterator ? task->partner_id : 0;
	task_release(TAKE(task->awaited));
	return ended;
}

static void begin_run(struct await_tracker *tracker, uint32_t id, uint32_t ended_wait_id)
{
	struct async_task *task = meet_task(tracker, id);
	const struct trace_frame *box = NULL;
	if (task && !task->function && task->kind != TASK_DELEGATE) {
		box = await_clues_box(&tracker->clues, own_stack(tracker));
		task->kind = box ? TASK_METHOD : task->kind ?: TASK_DELEGATE;
	}
	if (!task || task->kind != TASK_METHOD || task->is_finished) {
		push_work(tracker->thread, task, true);
		return;
	}
	// A queued continuation can overtake the end of the run that began its await.
	bool has_awaited = task->is_suspended || !task->run_count || task->since_ns < tracker->process->window_ns;
	struct ended_await ended = has_awaited ? end_await(tracker, task, ended_wait_id) : (struct ended_await){ 0 };
	struct work *work = push_work(tracker->thread, task, true);
	if (work && box) {
		await_take_context(tracker, task);
		work->box = box;
		work->unplaced = ended;
		return;
	}
	await_count(tracker, task, &ended, false);
	task_release(ended.awaited);
}

static void end_work(struct await_tracker *tracker)
{
	struct await_thread *thread = tracker->thread;
	struct work *work = innermost_work(thread);
	if (!work) {
		thread->excess_depth -= thread->excess_depth > 0;
		return;
	}
	struct async_task *task = work->task;
	if (work->box)
		place_work(tracker, work,
			   await_clues_boxed(&tracker->clues, tracker->event->file, task->thread->process, work->box));
	if (task && task->kind == TASK_METHOD && work->run_number == task->run_count && work->run_number &&
	    !task->is_finished && !task->is_suspended) {
		await_forget_line(tracker, task);
		suspend(tracker, task, NULL);
	}
	// The iterator that has resumed this method is asked for more.
	const struct async_task *outer = thread->depth > 1 && work[-1].run_number ? work[-1].task : NULL;
	if (task && outer && outer->partner_id == task->id && !task->is_iterator && task->form != AWAIT_OF_TASK)
		task->partner_id = outer->id;
	pop_work(thread);
}

// The task has been told that the one which the thread notifies of has finished.
static void join_task(struct await_tracker *tracker, struct async_task *task)
{
	const struct work *work = innermost_work(tracker->thread);
	if (!task || task->is_finished || !work || work->run_number || !work->task)
		return;
	const struct outcome *joined = &work->task->outcome;
	task->kind = task->kind ?: TASK_COMBINED;
	task->outcome.app_ns = MAX(task->outcome.app_ns, joined->app_ns);
	task->outcome.app_until_ns = MAX(task->outcome.app_until_ns, joined->app_until_ns);
	if (joined->app_ns != UINT64_MAX || !task->outcome.kind) {
		task->outcome.kind = joined->kind;
		task->outcome.wakers_gate = joined->wakers_gate;
	}
}

static void finish_task(struct await_tracker *tracker, struct async_task *task, bool notifies)
{
	if (!task || task->is_finished || (task->kind == TASK_UNKNOWN && !notifies))
		return;
	if (is_app_method(task))
		task->outcome = app_outcome(tracker->event->time_ns);
	else if (task->kind == TASK_UNKNOWN)
		task->outcome = await_find_waker(
			tracker, await_clues_waker(&tracker->clues, own_stack(tracker), TASK_NOTIFY_BEGIN));
	else if (task->kind != TASK_METHOD || task->outcome.kind == AWAIT_SIGNAL)
		task->outcome.kind = await_own_kind(tracker, task) ?: task->outcome.kind;
	else
		task->outcome.kind = task->outcome.kind ?: await_own_kind(tracker, task) ?: AWAIT_METHOD;
	task->is_finished = true;
	task->is_suspended = false;
	task_release(TAKE(task->awaited));
	uint64_t *key = &tracker->finished_keys[tracker->finished_count++ % KEPT_FINISHED];
	if (tracker->finished_count > KEPT_FINISHED)
		task_release(map_remove(&tracker->tasks, *key));
	*key = task_key(tracker->event->thread, task->id);
}

static void queue_item(struct await_tracker *tracker, uint32_t id)
{
	struct waker waker = await_clues_waker(&tracker->clues, own_stack(tracker), TASK_ITEM_QUEUED);
	tracker->thread->has_begun_loop |= waker.is_loop && waker.place == WAKER_ON_STACK;
	// A function of the app that queues work itself signals nothing.
	if (waker.kind == AWAIT_SIGNAL)
		waker.kind = AWAIT_POOL;
	if (tracker->items.count == MAX_ITEMS)
		map_free_with_values(&tracker->items);
	struct outcome *item = map_find_or_add(&tracker->items, task_key(tracker->event->thread, id), sizeof(*item));
	*item = await_find_waker(tracker, waker);
}

static void take_item(struct await_tracker *tracker, uint32_t id)
{
	clear_thread(tracker->thread);
	CLEANUP(freep) struct outcome *item = map_remove(&tracker->items, task_key(tracker->event->thread, id));
	if (item)
		tracker->thread->item = *item;
}

static void follow_windows(struct await_tracker *tracker)
{
	struct await_process *process = tracker->process;
	if (!process->has_events)
		process->start_ns = MIN(tracker->event->thread->process->attached_ns, tracker->event->time_ns);
	process->has_events = true;
	size_t count;
	const struct sampling_pause *pauses =
		trace_sampling_pauses(tracker->trace, NEED_AWAITS, tracker->event->thread->process, &count);
	while (process->window < count && pauses[process->window].until_ns <= tracker->event->time_ns)
		process->window_ns = pauses[process->window++].until_ns;
	if (tracker->thread->window != process->window)
		clear_thread(tracker->thread);
	tracker->thread->window = process->window;
}

static void visit_task_event(struct await_tracker *tracker, const struct task_event *event)
{
	struct await_thread *thread = tracker->thread;
	uint32_t ended_wait_id = thread->ended_wait_id;
	thread->ended_wait_id = event->kind == TASK_WAIT_END ? event->task_id : 0;
	if (event->kind != TASK_WORK_END)
		look_for_function(tracker);
	switch (event->kind) {
	case TASK_CREATED:
		create_task(tracker, event);
		break;
	case TASK_JOINED:
		join_task(tracker, meet_task(tracker, event->task_id));
		break;
	case TASK_FINISHED:
		finish_task(tracker, find_task(tracker, tracker->event->thread, event->task_id), false);
		break;
	case TASK_RUN_BEGIN:
		tracker->process->last_run_ns = tracker->event->time_ns;
		begin_run(tracker, event->task_id, ended_wait_id);
		break;
	case TASK_NOTIFY_BEGIN: {
		struct async_task *task = meet_task(tracker, event->task_id);
		finish_task(tracker, task, true);
		push_work(thread, task, false);
		break;
	}
	case TASK_WORK_END:
		end_work(tracker);
		break;
	case TASK_WAIT_BEGIN:
		begin_wait(tracker, event);
		break;
	case TASK_WAIT_END:
		break;
	case TASK_ITEM_QUEUED:
		queue_item(tracker, event->task_id);
		break;
	case TASK_ITEM_TAKEN:
		take_item(tracker, event->task_id);
		break;
	}
}

static int visit_event(void *context, const struct trace_event *event)
{
	struct await_tracker *tracker = context;
	tracker->event = event;
	tracker->thread = &tracker->threads[event->thread->index];
	tracker->process = &tracker->processes[event->thread->process->index];
	struct task_event parsed;
	if (event->type->role == ROLE_CPU_SAMPLE) {
		look_for_function(tracker);
	} else if (event->type->role == ROLE_PROCESS_EXIT) {
		tracker->process->exit_ns = event->time_ns;
	} else if (task_event_parse(event->description, event->payload, &parsed)) {
		follow_windows(tracker);
		if (parsed.kind == TASK_RUN_BEGIN || parsed.kind == TASK_ITEM_TAKEN)
			memcpy(tracker->thread->outer_activity_id,
			       event->raw->activity_id ?: (const uint8_t[GUID_SIZE]){ 0 }, GUID_SIZE);
		visit_task_event(tracker, &parsed);
	}
	return 0;
}

static void end_open_awaits(void *context)
{
	struct await_tracker *tracker = context;
	struct async_task *task;
	MAP_FOR_EACH(task, &tracker->tasks)
		if (task->is_suspended)
			await_abandon(tracker, task,
				      tracker->processes[task->thread->process->index].exit_ns
					      ?: trace_contents(tracker->trace)->duration_ns);
	await_output_flush(&tracker->output);
}

static void tracker_destroy(void *context)
{
	struct await_tracker *tracker = context;
	const struct trace_contents *contents = trace_contents(tracker->trace);
	for (size_t i = 0; i < contents->thread_count; i++) {
		clear_thread(&tracker->threads[i]);
		free(tracker->threads[i].works);
	}
	// Tasks can await each other.
	struct async_task *task;
	MAP_FOR_EACH(task, &tracker->tasks) {
		task_release(TAKE(task->awaited));
		task_release(task);
	}
	map_free(&tracker->tasks);
	map_free_with_values(&tracker->items);
	await_clues_free(&tracker->clues);
	if (tracker->release)
		tracker->release(tracker->output.context);
	await_output_free(&tracker->output);
	free(tracker->threads);
	free(tracker->processes);
	free(tracker);
}

struct trace_listener awaits_listener(struct trace *trace, const struct trace_scope *scope, enum stack_detail detail,
				      trace_await_visitor *visit, void *context, void (*release)(void *))
{
	const struct trace_contents *contents = trace_contents(trace);
	struct await_tracker *tracker = xcalloc(1, sizeof(*tracker));
	tracker->trace = tracker->clues.trace = trace;
	tracker->scope = scope;
	tracker->detail = detail;
	tracker->release = release;
	tracker->output = (struct await_output){ trace, detail, visit, .context = context };
	tracker->threads = xcalloc(contents->thread_count + 1, sizeof(*tracker->threads));
	tracker->processes = xcalloc(contents->process_count + 1, sizeof(*tracker->processes));
	uint64_t others = ROLE_BIT(ROLE_CPU_SAMPLE) | ROLE_BIT(ROLE_PROCESS_EXIT);
	return (struct trace_listener){ visit_event,
					tracker,
					ROLE_BIT(ROLE_TASK) | (trace_has_role(trace, ROLE_TASK) ? others : 0),
					.takes_all_times = true,
					.takes_all_threads = true,
					.end = end_open_awaits,
					.release = tracker_destroy };
}
