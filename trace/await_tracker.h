// The state behind trace/awaits.h. awaits.c follows the tasks from event to event, await_places.c says whose they are,
// and await_outcomes.c says what each await was for.
#pragma once
#include <assert.h>

#include "trace/await_clues.h"
#include "trace/await_output.h"
#include "trace/model.h"

#define KEPT_FINISHED 4096 // Events of a task can follow its end.

// The JIT can inline the release of a semaphore, which then looks like any signal.
enum gate_kind {
	GATE_LOCK,
	GATE_CHANNEL,
	GATE_KINDS
};

// What ended an await.
struct outcome {
	uint64_t app_ns, app_until_ns; // For at most so long, and until then, methods of the app were beneath it.
	const struct trace_frame *wakers_gate;
	enum await_kind kind;
};

struct async_task {
	uint32_t references, run_count;
	uint32_t id, partner_id; // An iterator and the method that reads it name each other.
	enum task_kind kind;
	enum await_form form;
	bool is_finished, is_suspended, is_iterator, has_app_work, is_in_scope, began_before;
	uint64_t born_ns;
	uint64_t since_ns; // When it was last seen to stop or go on; or else born_ns.
	struct async_task *awaited;
	const struct trace_frame *function;
	// The place of a method of the app, or the call by which a plain function of the app began the task.
	const struct trace_stack *stack;
	const struct trace_frame *place;
	const struct trace_thread *thread;
	const struct trace_request *request;
	const struct trace_frame *gates[GATE_KINDS]; // That its work has passed.
	struct outcome outcome;			     // Until it is finished, that of its awaits so far.
	uint64_t longest_ns;			     // Of those.
	enum await_kind last_kind;
};

struct ended_await {
	struct outcome outcome;
	uint64_t begin_ns, end_ns;
	enum await_form form;
	struct async_task *awaited;
	bool is_cut; // By a pause.
};

struct work {
	struct async_task *task; // May be NULL.
	uint32_t run_number;	 // 0 for a notification.
	// Of a method whose function is not known yet: its frame's name, and the await that it has come from.
	const struct trace_frame *box;
	struct ended_await unplaced;
};

struct await_thread {
	struct work *works;
	size_t depth, capacity, excess_depth;
	size_t window;
	struct outcome item;
	uint32_t ended_wait_id;
	uint32_t iterator_id;	// It has stopped, and its reader is about to.
	uint32_t app_orphan_id; // The latest work of the app that nothing awaits.
	bool has_begun_loop;
	uint8_t outer_activity_id[GUID_SIZE]; // As its latest work item or run began.
};

struct await_process {
	uint32_t highest_id;
	size_t window; // How many pauses have ended.
	uint64_t window_ns, last_run_ns, exit_ns;
	uint64_t start_ns; // From when its tasks were reported.
	bool has_events;
};

struct await_tracker {
	struct trace *trace;
	const struct trace_scope *scope;
	enum stack_detail detail;
	struct await_clues clues;
	struct await_output output;
	void (*release)(void *context);
	struct await_thread *threads;
	struct await_process *processes;
	struct map tasks, items; // By task_key.
	uint64_t finished_keys[KEPT_FINISHED];
	size_t finished_count;
	bool was_full;
	// Of the event that is being visited.
	const struct trace_event *event;
	struct await_thread *thread;
	struct await_process *process;
};

static inline uint64_t task_key(const struct trace_thread *thread, uint32_t id)
{
	return (uint64_t)thread->process->index << 32 | id;
}

static inline struct async_task *task_hold(struct async_task *task)
{
	if (task)
		task->references++;
	return task;
}

static inline void task_release(struct async_task *task)
{
	while (task && !--task->references) {
		struct async_task *awaited = task->awaited;
		free(task);
		task = awaited;
	}
}

static inline bool is_app_method(const struct async_task *task)
{
	return task->function && task->function->is_app_code;
}

static inline const struct trace_stack *own_stack(const struct await_tracker *tracker)
{
	struct trace *trace = tracker->trace;
	struct process_code *code = model_code_of(trace, tracker->event->file, tracker->event->thread->process);
	return trace_code_resolve_physical(&trace->code, code, tracker->event);
}

static inline struct async_task *find_task(const struct await_tracker *tracker, const struct trace_thread *thread,
					   uint32_t id)
{
	return id ? map_get(&tracker->tasks, task_key(thread, id)) : NULL;
}

static inline struct work *innermost_work(const struct await_thread *thread)
{
	assert(thread->works || !thread->depth);
	return thread->depth && !thread->excess_depth ? &thread->works[thread->depth - 1] : NULL;
}

static inline struct async_task *running_task(const struct await_thread *thread)
{
	for (size_t i = thread->depth; i--;)
		if (thread->works[i].run_number)
			return thread->works[i].task;
	return NULL;
}

static inline struct outcome app_outcome(uint64_t until_ns)
{
	return (struct outcome){ UINT64_MAX, until_ns, .kind = AWAIT_METHOD };
}
