// Internal to the model of awaits: what frames say about an await. Stacks may be NULL.
#pragma once
#include "base/map.h"
#include "events/task_events.h"
#include "trace/awaits.h"

// Start with { .trace = ... }.
struct await_clues {
	struct trace *trace;
	struct await_clue *frames; // By index.
	size_t frame_capacity;
	struct map machines; // By the hashes of a process and a name: a frame of that state machine, type or namespace.
	struct map indexed_processes;
};

void await_clues_free(struct await_clues *clues);

// Who is behind an event that ends an await, or queues its continuation.
enum waker_place {
	WAKER_ON_STACK,	 // Its kind says all.
	WAKER_IN_TASK,	 // The task that the thread runs or notifies of, by way of nothing that is known.
	WAKER_RETURNS,	 // An async method of the app has ended.
	WAKER_IN_QUEUER, // Whoever queued the pool's work item.
};

struct waker {
	enum waker_place place;
	enum await_kind kind; // With another place, what is left if that says nothing.
	bool is_loop;	      // Parallel.ForEachAsync or ForAsync.
	bool passes_app_call; // A function of the app that is no state machine lies on the way.
};

// Takes the thread's own stack. `own` is the kind of that event.
struct waker await_clues_waker(struct await_clues *clues, const struct trace_stack *stack, enum task_event_kind own);
// What a library's async method is known to wait for.
enum await_kind await_clues_kind_of(struct await_clues *clues, const struct trace_frame *function);

// The innermost state machine.
const struct trace_stack *stack_machine(const struct trace_stack *stack);
// Whether that state machine was called for an iterator's next item.
bool stack_is_iterator(const struct trace_stack *machine);
// The function of the app, if the nearest state machine or function of the app is one that is no state machine.
const struct trace_stack *stack_plain_app_caller(const struct trace_stack *stack);

// For the stack of TASK_RUN_BEGIN: the frame that resumes an async method; NULL if a delegate runs.
const struct trace_frame *await_clues_box(struct await_clues *clues, const struct trace_stack *stack);
// The state machine that the thread's innermost task has resumed, if it is on the stack.
const struct trace_frame *await_clues_resumed(struct await_clues *clues, const struct trace_stack *stack);
// The state machine that a box's name holds. NULL if it holds none, or if its assembly cannot be told.
const struct trace_frame *await_clues_boxed(struct await_clues *clues, const struct recorded_file *file,
					    const struct trace_process *process, const struct trace_frame *box);
