// What a thread waits for, as its stack and the kernel's kind of wait tell it.
//
// The frames from the leaf to the nearest code that is not the platform's are one call. Its outermost known frame
// decides: Task.Wait blocks in Monitor.Wait, which blocks in pthread_cond_wait.
#pragma once
#include "trace/trace.h"

enum wait_purpose {
	PURPOSE_OTHER,
	PURPOSE_IDLE, // The thread has no work, and holds up none.
	PURPOSE_LOCK,
	PURPOSE_TASK,	// Task.Result, Wait or GetResult.
	PURPOSE_HANDLE, // An event, Monitor.Wait or Join. An unnamed Mutex has the same stack as an event.
	PURPOSE_SLEEP,
	PURPOSE_GC,
	PURPOSE_DISK,
	PURPOSE_SOCKET,
	PURPOSE_NO_CPU,
	PURPOSE_THROTTLED,
	PURPOSE_COUNT,
};

// For programs, "task"; and for people, "blocking on a task".
const char *wait_purpose_name(enum wait_purpose purpose);
const char *wait_purpose_description(enum wait_purpose purpose);

// What else a stack says, also that of a running thread.
struct wait_marks {
	bool on_handle;	     // It lies in a wait for which .NET 9 and later write WaitHandleWait events.
	bool on_monitor;     // It enters a Monitor or a Lock, for which the runtime writes Contention events.
	bool on_pool_thread; // Of the .NET thread pool's workers.
};

struct wait_site {
	enum wait_purpose purpose;
	struct wait_marks marks;
};

// Remembers what each frame and stack of one trace says. A zeroed struct is ready for use.
struct wait_classifier {
	struct frame_clue *frames; // By index.
	size_t frame_capacity;
	struct stack_clue *stacks; // By index.
	size_t stack_capacity;
};

// The stack may be NULL, and may have a frame for each function, line or address. `kind` is that of RecTrace/Wait, or
// NULL.
struct wait_site wait_classify(struct wait_classifier *classifier, const struct trace_stack *stack,
			       const struct trace_thread *thread, const char *kind);
// Also serves as a CLEANUP guard.
void wait_classifier_free(struct wait_classifier *classifier);
