// Decodes the events of the task library and of the pool's queue. A task's id holds within its process.
#pragma once
#include "events/event_description.h"

#define PROVIDER_TASKS "System.Threading.Tasks.TplEventSource"
#define PROVIDER_FRAMEWORK "System.Diagnostics.Eventing.FrameworkEventSource"

enum task_event_kind {
	// For an async method, this is its first await that did not end at once. Its callers are still on the stack.
	TASK_CREATED,
	TASK_JOINED, // One of the tasks that it combines has finished.
	TASK_FINISHED,
	// These two nest on their thread, and TASK_WORK_END, which names no task, ends the innermost.
	TASK_RUN_BEGIN,	   // Its delegate runs, or its async method goes on.
	TASK_NOTIFY_BEGIN, // It has finished, and runs or queues its continuations.
	TASK_WORK_END,
	// An await of a Task, and not of another awaitable. The end comes on the thread that goes on, just before it
	// does.
	TASK_WAIT_BEGIN,
	TASK_WAIT_END,
	// A work item of the pool, whose id is the hash code of its object and no task's.
	TASK_ITEM_QUEUED,
	TASK_ITEM_TAKEN,
};

enum task_kind {
	TASK_UNKNOWN, // The runtime does not announce it, as with a TaskCompletionSource; or it is older than the
		      // trace.
	TASK_METHOD,  // An async method or iterator.
	TASK_DELEGATE,
	TASK_DELAY,
	TASK_COMBINED, // WhenAll or WhenAny.
	TASK_UNWRAP,   // Stands for the task that a delegate returns.
};

struct task_event {
	enum task_event_kind kind;
	uint32_t task_id;
	uint32_t awaiter_id; // Of TASK_WAIT_BEGIN: the async method's task; 0 if it has none, as when it is pooled.
	enum task_kind task_kind; // Of TASK_CREATED.
};

// Takes an event of ROLE_TASK. False if it is none of those, if it is cut short, or if its wait blocks a thread.
bool task_event_parse(const struct event_description *description, struct cursor payload, struct task_event *ret);
