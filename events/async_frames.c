#include "events/async_frames.h"

#include "base/alloc.h"
#include "base/text.h"

#define TASKS "System.Threading.Tasks."
#define COMPILER "System.Runtime.CompilerServices."

// The first rule holds whose types and methods both match. A type can have arguments, so a method's name is looked for
// anywhere.
static const struct {
	enum async_part part;
	const char *types, *methods;
} rules[] = {
	{ ASYNC_IN_CONTEXT, "System.Threading.ExecutionContext", "*RunInternal(|*RunFromThreadPoolDispatchLoop(" },
	{ ASYNC_CONTINUES, "*StateMachineBox",
	  "*MoveNext(|*ExecutionContextCallback(|*Execute(|*ExecuteFromThreadPool(" },
	{ ASYNC_COMPLETES, COMPILER "Async|" COMPILER "PoolingAsync",
	  "*SetResult(|*SetExistingTaskResult(|*SetException(" },
	// While TplEventSource is on, the runtime wraps each continuation in these.
	{ ASYNC_CONTINUES, COMPILER "AsyncMethodBuilderCore+ContinuationWrapper", "*Invoke(" },
	{ ASYNC_CONTINUES, COMPILER "TaskAwaiter+<>c|" COMPILER "YieldAwaitable+YieldAwaiter+<>c", "*b__" },
	{ ASYNC_CONTINUES, COMPILER "ValueTaskAwaiter+<>c|System.Threading.ThreadPool+<>c", "*<.cctor>b__" },
	{ ASYNC_CONTINUES,
	  TASKS "AwaitTaskContinuation|" TASKS "SynchronizationContextAwaitTaskContinuation|" TASKS
		"TaskSchedulerAwaitTaskContinuation",
	  "*Run|*Execute(|*b__" },
	{ ASYNC_CONTINUES, TASKS "Task", "*RunContinuations(" },
	{ ASYNC_RUNS_TASK, TASKS "Task", "*ExecuteWithThreadLocal(" },
	{ ASYNC_CALLS_DELEGATE, TASKS "Task|" TASKS "Continuation", "*InnerInvoke(|*<.cctor>b__" },
	{ ASYNC_COMPLETES, TASKS "Task",
	  "*TrySet|*SetResult(|*SetException(|*SetCanceled(|*.Finish|*::Finish|*CancellationCleanupLogic(" },
	{ ASYNC_COMPLETES, TASKS "Sources.ManualResetValueTaskSourceCore",
	  "*SetResult(|*SetException(|*SignalCompletion(|*InvokeContinuation|*InvokeSchedulerContinuation(" },
	{ ASYNC_COMPLETES, TASKS "Parallel+ForEachAsyncState", "*Complete(" },
	{ ASYNC_WORKER, TASKS "Parallel+", "*MoveNext(" },
	{ ASYNC_LOOP, TASKS "Parallel.|" TASKS "Parallel::", "*ForEachAsync|*ForAsync" },
	{ ASYNC_NONE, COMPILER "AsyncIteratorMethodBuilder", "*MoveNext(" },
};

enum async_part async_part_of(const char *method)
{
	bool may_be_runtimes = text_matches_any(method, "System.Threading.|" COMPILER);
	if (!may_be_runtimes && !strstr(method, "MoveNext"))
		return ASYNC_NONE;
	CLEANUP(freep) char *name = xasprintf("%.*s(", (int)strcspn(method, "("), method);
	for (size_t i = 0; may_be_runtimes && i < ARRAY_SIZE(rules); i++)
		if (text_matches_any(name, rules[i].types) && text_matches_any(name, rules[i].methods))
			return rules[i].part;
	return text_matches_any(name, "*.MoveNext(|*::MoveNext(") ? ASYNC_MACHINE : ASYNC_NONE;
}
