#include "trace/await_outcomes.h"

#include "trace/task_clock.h"

#define MAX_CHAIN 64		// Of open awaits.
#define LEAST_REST_NS NS_PER_MS // Of an await beside the app's methods. Less is only the way back from them.

// NULL if that kind of await is no gate.
static const struct trace_frame **gate_of(struct async_task *task, enum await_kind kind)
{
	if (kind == AWAIT_SEMAPHORE || kind == AWAIT_SIGNAL)
		return &task->gates[GATE_LOCK];
	return kind == AWAIT_CHANNEL ? &task->gates[GATE_CHANNEL] : NULL;
}

void await_take_gates(struct async_task *task, const struct async_task *from)
{
	for (size_t i = 0; from && i < GATE_KINDS; i++)
		task->gates[i] = from->gates[i] ?: task->gates[i];
}

struct outcome await_find_waker(struct await_tracker *tracker, struct waker waker)
{
	const struct work *work = innermost_work(tracker->thread);
	const struct async_task *task = work ? work->task : NULL;
	struct outcome outcome = { 0 };
	if (waker.place == WAKER_RETURNS)
		return app_outcome(tracker->event->time_ns);
	if (waker.place == WAKER_IN_QUEUER) {
		outcome = tracker->thread->item;
	} else if (waker.place == WAKER_IN_TASK && task && !work->run_number) {
		outcome = task->outcome;
	} else if (waker.place == WAKER_IN_TASK && task && is_app_method(task)) {
		if (!waker.passes_app_call)
			return app_outcome(tracker->event->time_ns);
		waker.kind = AWAIT_SIGNAL;
	} else if (waker.place == WAKER_IN_TASK && task) {
		outcome = (struct outcome){ task->outcome.app_ns, task->outcome.app_until_ns, .kind = task->last_kind };
		outcome.wakers_gate = task->last_kind == task->outcome.kind ? task->outcome.wakers_gate : NULL;
	}
	if (outcome.kind)
		return outcome;
	outcome.kind = waker.kind;
	struct async_task *running = running_task(tracker->thread);
	const struct trace_frame **gate = running ? gate_of(running, waker.kind) : NULL;
	outcome.wakers_gate = gate ? TAKE(*gate) : NULL;
	return outcome;
}

struct trace_await await_at(const struct async_task *task, enum await_kind kind)
{
	return (struct trace_await){ .factor = 1,
				     .thread = task->thread,
				     .stack = task->stack,
				     .place = task->place,
				     .request = task->request,
				     .kind = kind };
}

void await_count(struct await_tracker *tracker, struct async_task *task, const struct ended_await *ended, bool is_open)
{
	struct outcome outcome = ended->outcome;
	const struct async_task *awaited = ended->awaited;
	uint64_t begin_ns = MIN(ended->begin_ns, ended->end_ns), length_ns = ended->end_ns - begin_ns;
	uint64_t app_ns =
		MIN(MIN(outcome.app_ns, length_ns), outcome.app_until_ns - MIN(begin_ns, outcome.app_until_ns));
	if (awaited && is_app_method(awaited))
		app_ns = length_ns;
	uint64_t own_ns = length_ns - app_ns;
	const struct async_task *owner = is_app_method(task) ? task : awaited;
	if (owner && owner->stack) {
		struct trace_await await = await_at(owner, outcome.kind);
		await.begin_ns = begin_ns + app_ns;
		await.end_ns = ended->end_ns;
		await.is_open = is_open;
		await.is_stand_in = ended->is_cut;
		await.began_before = task->began_before;
		await.wakers_gate = outcome.wakers_gate;
		await.passed_gate = task->gates[GATE_LOCK] ?: task->gates[GATE_CHANNEL];
		if (owner->is_in_scope && own_ns && (!app_ns || own_ns >= LEAST_REST_NS))
			await_output_add(&tracker->output, await, ended->form);
		app_ns = length_ns;
		own_ns = 0;
	}
	if (awaited && awaited->kind == TASK_METHOD)
		await_take_gates(task, awaited);
	const struct trace_frame **gate = is_app_method(task) && !outcome.app_ns ? gate_of(task, outcome.kind) : NULL;
	if (gate)
		*gate = task->function;
	task->began_before = false;
	task->last_kind = outcome.kind;
	task->outcome.app_ns += MIN(app_ns, UINT64_MAX - task->outcome.app_ns);
	task->outcome.app_until_ns = app_ns ? ended->end_ns : task->outcome.app_until_ns;
	if (own_ns > task->longest_ns) {
		task->longest_ns = own_ns;
		task->outcome.kind = outcome.kind;
		task->outcome.wakers_gate = outcome.wakers_gate;
	}
}

enum await_kind await_own_kind(struct await_tracker *tracker, const struct async_task *task)
{
	if (task->kind == TASK_DELAY || task->kind == TASK_DELEGATE)
		return task->kind == TASK_DELAY ? AWAIT_DELAY : AWAIT_POOL;
	return task->function ? await_clues_kind_of(&tracker->clues, task->function) : AWAIT_UNKNOWN;
}

// Of a task that is awaited and has not finished.
static struct outcome open_outcome(struct await_tracker *tracker, const struct async_task *task, uint64_t end_ns)
{
	enum await_kind kind = AWAIT_UNKNOWN, fallback = AWAIT_UNKNOWN;
	for (size_t i = 0; task && i < MAX_CHAIN; i++) {
		if (task->is_finished && !i)
			return task->outcome;
		if (is_app_method(task) || task->has_app_work || (i && task->stack))
			return app_outcome(end_ns);
		kind = await_own_kind(tracker, task) ?: kind;
		fallback = task->kind == TASK_METHOD ? AWAIT_METHOD : fallback;
		task = task->awaited ?: task->is_iterator ? NULL : find_task(tracker, task->thread, task->partner_id);
	}
	return (struct outcome){ .kind = kind ?: fallback };
}

uint64_t await_begin_ns(const struct await_tracker *tracker, const struct async_task *task)
{
	if (!task->is_iterator || !task->partner_id || task->form == AWAIT_OF_TASK)
		return task->since_ns;
	const struct async_task *reader = find_task(tracker, task->thread, task->partner_id);
	return reader && reader->is_suspended && reader->form != AWAIT_OF_TASK ? MAX(task->since_ns, reader->since_ns)
									       : UINT64_MAX;
}

void await_abandon(struct await_tracker *tracker, struct async_task *task, uint64_t end_ns)
{
	const struct trace_process *process = task->thread->process;
	end_ns = MIN(end_ns, MAX(trace_covered_until(process, task->since_ns), task->since_ns));
	const struct sampling_pause *pause =
		trace_sampling_next_pause(tracker->trace, NEED_AWAITS, process, task->since_ns);
	bool is_open = !pause || pause->from_ns >= end_ns;
	end_ns = is_open ? end_ns : pause->from_ns - 1;
	if (!task_events_are_whole(tracker->trace, process, task->since_ns, end_ns))
		end_ns = MIN(end_ns, tracker->processes[process->index].last_run_ns);
	if (!task_events_are_whole(tracker->trace, process, task->since_ns, end_ns))
		return;
	const struct async_task *awaited = task->awaited
						   ?: task->is_iterator
						      ? NULL
						      : find_task(tracker, task->thread, task->partner_id);
	struct ended_await ended = { open_outcome(tracker, awaited, end_ns),
				     await_begin_ns(tracker, task),
				     end_ns,
				     task->form,
				     task->awaited,
				     .is_cut = !is_open };
	await_count(tracker, task, &ended, is_open);
}
