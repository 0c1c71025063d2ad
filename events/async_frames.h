// The part that a .NET method plays in running async code, told by its name. The JIT may inline or tail-call most of
// the runtime's, so any of those can be missing from a stack. It never inlines a state machine or a method of
// ASYNC_IN_CONTEXT, which catch exceptions.
#pragma once

enum async_part {
	ASYNC_NONE,
	ASYNC_MACHINE,	      // A state machine's MoveNext, which holds an async method's code.
	ASYNC_COMPLETES,      // It completes a task, or what stands in for one.
	ASYNC_CONTINUES,      // It runs what waited for a task: what it calls is no longer its caller's work.
	ASYNC_IN_CONTEXT,     // It runs a callback in an ExecutionContext.
	ASYNC_RUNS_TASK,      // It runs the delegate of a task, as of Task.Run.
	ASYNC_CALLS_DELEGATE, // The last steps from there to the delegate.
	ASYNC_LOOP,	      // Parallel.ForEachAsync or ForAsync, which queues the loop's first worker.
	ASYNC_WORKER,	      // The state machine of such a worker, which queues the next.
};

// Takes "Type.Method(parameters)", or a perf map's "Type::Method". The parameters may be missing.
enum async_part async_part_of(const char *method);
