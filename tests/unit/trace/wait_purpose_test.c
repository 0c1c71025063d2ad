#include "trace/wait_purpose.h"

#include "tests/unit/unit.h"
#include "trace/interned.h"

#define THREADING(name) ("System.Private.CoreLib!System.Threading." name)
#define BLOCKED "libc.so.6!pthread_cond_wait", "libcoreclr.so!?"
#define ON_EVENT BLOCKED, THREADING("Monitor.Wait(object)"), THREADING("ManualResetEventSlim.Wait()")
#define WORKER THREADING("PortableThreadPool+WorkerThread.WorkerThreadStart()")
#define DISPATCH THREADING("ThreadPoolWorkQueue.Dispatch()"), WORKER
#define APP "Shop!Shop.Cart.Add()"

// frames are "module!function", innermost first.
static const char *classify(const char *kind, const char *const *frames, size_t count)
{
	CLEANUP(interned_free) struct trace_interned interned = { 0 };
	const struct trace_stack *stack = NULL;
	for (const char *const *at = frames + count; at-- > frames;) {
		CLEANUP(freep) char *module = xstrndup(*at, strcspn(*at, "!"));
		const char *function = *at + strlen(module) + 1;
		enum frame_kind frame_kind = strcmp(module, "vmlinux") == 0 ? FRAME_KERNEL
					     : strstr(module, ".so") || strcmp(module, MARKER_MODULE) == 0
						     ? FRAME_NATIVE
						     : FRAME_MANAGED;
		stack = intern_stack(
			&interned, stack,
			intern_function(&interned, module, *function == '?' ? NULL : function, frame_kind));
	}
	CLEANUP(wait_classifier_free) struct wait_classifier classifier = { 0 };
	return wait_purpose_name(wait_classify(&classifier, stack, &(struct trace_thread){ .name = "" }, kind).purpose);
}

#define assert_kind(expected, kind, ...)                                                                        \
	assert_string_equal(                                                                                    \
		classify(kind, (const char *[]){ __VA_ARGS__ }, ARRAY_SIZE(((const char *[]){ __VA_ARGS__ }))), \
		expected)
#define assert_purpose(expected, ...) assert_kind(expected, "sleeping", __VA_ARGS__)

static void the_outermost_frame_of_the_call_decides(void **state)
{
	assert_purpose("handle", ON_EVENT, APP);
	assert_purpose("task", ON_EVENT, THREADING("Tasks.Task.InternalWaitCore()"), APP, DISPATCH);
	assert_purpose("socket", ON_EVENT, "System.Net.Sockets!System.Net.Sockets.Socket.Receive(byte[])", APP);
	assert_purpose("idle", ON_EVENT, "Shop!Shop.JobQueue.Dequeue()", APP);
	assert_purpose("gc", BLOCKED, "libcoreclr.so!CORINFO_HELP_NEWARR_1_DIRECT", THREADING("SemaphoreSlim.Wait()"),
		       APP);
}

static void what_runs_the_work_says_nothing_of_its_waits(void **state)
{
	assert_purpose("idle", BLOCKED, WORKER);
	assert_purpose("handle", ON_EVENT, DISPATCH);
	assert_purpose("sleep", BLOCKED, THREADING("Thread.Sleep(int32)"), APP,
		       THREADING("Tasks.Task.InternalWaitCore()"), APP);
	assert_purpose("lock", BLOCKED, "libcoreclr.so!System.Threading.Monitor::ReliableEnter",
		       THREADING("TimerQueue.TimerThread()"));
}

static void a_main_that_waits_for_its_host_or_its_async_self_is_idle(void **state)
{
	assert_purpose("idle", ON_EVENT, THREADING("Tasks.Task.InternalWaitCore()"), "Shop!Program.<Main>(string[])");
	assert_purpose("task", ON_EVENT, THREADING("Tasks.Task.InternalWaitCore()"), "Shop!Program.<Main>$(string[])");
	assert_purpose("idle", ON_EVENT, THREADING("Tasks.Task.InternalWaitCore()"),
		       "Hosting!Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.Run(IHost)", APP);
}

static void a_thread_without_the_apps_code_is_idle_unless_its_stack_is_cut(void **state)
{
	assert_purpose("idle", ON_EVENT, THREADING("Thread.StartCallback()"));
	assert_purpose("handle", ON_EVENT, (MARKER_MODULE "!" MARKER_TRUNCATED));
	assert_purpose("idle", BLOCKED, "libc.so.6!start_thread");
	assert_purpose("gc", BLOCKED, "libcoreclr.so![garbage collection]", "libc.so.6!start_thread");
}

static void the_runtimes_own_locks_are_not_the_apps(void **state)
{
	assert_purpose("other", "libc.so.6!pthread_mutex_lock", "libcoreclr.so!?", APP);
	assert_purpose("other", BLOCKED, APP);
	assert_purpose("gc", BLOCKED, "libc.so.6!__restore_rt", THREADING("Monitor.Enter(object)"), APP);
	assert_purpose("gc", BLOCKED, "System.Net.Sockets!Interop+Sys.Send()", APP);
	assert_purpose("lock", "libc.so.6!pthread_mutex_lock", "libcoreclr.so!?",
		       THREADING("WaitHandle.WaitOneNoCheck()"), APP);
	assert_purpose("lock", "libc.so.6!pthread_mutex_lock", "libsqlite3.so!sqlite3_step", APP);
}

static void a_native_program_waits_for_work_where_a_library_of_the_app_does_not(void **state)
{
	assert_purpose("idle", "libc.so.6!poll", "server.so!main");
	assert_purpose("socket", "libc.so.6!poll", "libpq.so!PQexec", APP);
	assert_purpose("idle", "libc.so.6!pthread_cond_wait", "server.so!main");
	assert_purpose("lock", "libc.so.6!___pthread_mutex_lock", "server.so!select_row");
	assert_purpose("disk", "vmlinux!jbd2_log_wait_commit", "libc.so.6!fsync", "server.so!main");
	assert_purpose("idle", "vmlinux!worker_thread", "vmlinux!kthread");
}

static void the_kernels_kind_wins_unless_the_thread_spins(void **state)
{
	assert_kind("no-cpu", "preempted", THREADING("Monitor.Enter(object)"), APP);
	assert_kind("lock", "preempted", "libc.so.6!sched_yield", THREADING("Monitor.Enter(object)"), APP);
	assert_kind("throttled", "throttled", "libc.so.6!sched_yield", WORKER);
	assert_kind("disk", "disk", APP);
	assert_string_equal(classify("sleeping", (const char *[]){ "" }, 0), "other");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_outermost_frame_of_the_call_decides),
		cmocka_unit_test(what_runs_the_work_says_nothing_of_its_waits),
		cmocka_unit_test(a_main_that_waits_for_its_host_or_its_async_self_is_idle),
		cmocka_unit_test(a_thread_without_the_apps_code_is_idle_unless_its_stack_is_cut),
		cmocka_unit_test(the_runtimes_own_locks_are_not_the_apps),
		cmocka_unit_test(a_native_program_waits_for_work_where_a_library_of_the_app_does_not),
		cmocka_unit_test(the_kernels_kind_wins_unless_the_thread_spins),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
