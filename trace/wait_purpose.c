#include "trace/wait_purpose.h"

#include "base/text.h"

// How a frame bears on the frames that it called.
enum clue_force {
	FORCE_NONE,
	FORCE_PRIMITIVE, // A way to block that serves any purpose. In a program without .NET it is a wait for work.
	FORCE_GENERAL,	 // A caller may know better.
	FORCE_FINAL,
	FORCE_BOUNDARY, // It runs work of any kind, so its callers say nothing about the wait.
};

enum {
	ON_HANDLE = 1,
	ON_MONITOR = 2,
	ON_POOL_THREAD = 4,
	YIELDS = 8,
	NATIVE_MUTEX = 16,
	IN_RUNTIME = 32,
	MANAGED = 64,
};

// The first rule of a table that has a matching pattern holds.
struct wait_rule {
	enum wait_purpose purpose;
	enum clue_force force;
	unsigned flags;
	const char *patterns;
};

static const struct wait_rule framework_methods[] = {
	{ PURPOSE_IDLE, FORCE_FINAL, ON_POOL_THREAD,
	  "System.Threading.PortableThreadPool+WorkerThread.WorkerThreadStart" },
	{ 0, FORCE_BOUNDARY, ON_POOL_THREAD, "System.Threading.ThreadPoolWorkQueue.Dispatch" },
	{ 0, FORCE_BOUNDARY, 0,
	  "System.Threading.ExecutionContext.Run|System.Threading.Tasks.Task.Execute|"
	  "System.Threading.Tasks.Task.RunContinuations|System.Threading.TimerQueueTimer.Fire|"
	  "System.Threading.TimerQueueTimer.CallCallback" },
	{ PURPOSE_IDLE, FORCE_FINAL, 0,
	  "System.Threading.LowLevelLifoSemaphore.Wait|"
	  "System.Threading.PortableThreadPool+GateThread.GateThreadStart|"
	  "System.Threading.PortableThreadPool+WaitThread.WaitThreadStart|System.Threading.TimerQueue.TimerThread|"
	  "System.Net.Sockets.SocketAsyncEngine.EventLoop|System.Net.Sockets.Socket.Accept(|"
	  "System.Net.HttpListener.GetContext(|System.Runtime.__Finalizer.ProcessFinalizers|System.Console.Read|System."
	  "IO.ConsoleStream.Read|"
	  "System.IO.SyncTextReader.Read|System.IO.FileSystemWatcher+RunningInstance|*.TryTakeWithNoTimeValidation|"
	  "*.TryTakeFromAnyCore" },
	{ PURPOSE_LOCK, FORCE_FINAL, ON_MONITOR | ON_HANDLE,
	  "System.Threading.Monitor.Enter|System.Threading.Monitor.TryEnter|System.Threading.Monitor.ReliableEnter|"
	  "System.Threading.Lock.Enter|System.Threading.Lock.TryEnter" },
	{ PURPOSE_LOCK, FORCE_FINAL, 0,
	  "System.Threading.ReaderWriterLock|System.Threading.SpinLock.|System.Threading.Mutex." },
	{ PURPOSE_LOCK, FORCE_GENERAL, 0, "System.Threading.SemaphoreSlim.Wait" },
	{ PURPOSE_TASK, FORCE_GENERAL, 0,
	  "System.Threading.Tasks.Task.SpinThenBlockingWait|System.Threading.Tasks.Task.InternalWait|"
	  "System.Threading.Tasks.Task.Wait(|System.Threading.Tasks.Task.WaitAll|"
	  "System.Threading.Tasks.Task.WaitAny|*].GetResultCore(|"
	  "System.Runtime.CompilerServices.TaskAwaiter.HandleNonSuccess" },
	// The caller works beside the other threads, and waits only for their last items.
	{ PURPOSE_HANDLE, FORCE_FINAL, 0,
	  "System.Threading.Tasks.TaskReplicator.Run|System.Threading.Tasks.Parallel." },
	{ PURPOSE_HANDLE, FORCE_GENERAL, ON_HANDLE,
	  "System.Threading.Monitor.Wait|System.Threading.Monitor.ObjWait|System.Threading.WaitHandle.Wait|"
	  "System.Threading.WaitHandle.SignalAndWait|System.Threading.Thread.Join" },
	{ PURPOSE_HANDLE, FORCE_GENERAL, 0,
	  "System.Threading.ManualResetEventSlim.Wait|System.Threading.CountdownEvent.Wait|"
	  "System.Threading.Barrier.SignalAndWait" },
	{ PURPOSE_SLEEP, FORCE_GENERAL, 0, "System.Threading.Thread.Sleep" },
	{ PURPOSE_SOCKET, FORCE_GENERAL, 0,
	  "System.Net.Sockets.SocketAsyncContext.PerformSyncOperation|System.Net.Sockets.Socket.Receive(|"
	  "System.Net.Sockets.Socket.Send(|System.Net.Sockets.Socket.Connect(|System.Net.Sockets.Socket.Poll|"
	  "System.Net.Sockets.Socket.Select|System.Net.Sockets.NetworkStream.Read(|System.Net.NameResolutionPal." },
	{ PURPOSE_GC, FORCE_FINAL, 0, "System.GC.Collect|System.GC.Allocate|System.Threading.Thread.PollGC" },
};

// These hold in any assembly: a worker gets its host from a package.
static const struct wait_rule any_methods[] = {
	{ PURPOSE_IDLE, FORCE_FINAL, 0,
	  "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.Run(|"
	  "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.WaitForShutdown(|"
	  "Microsoft.AspNetCore.Builder.WebApplication.Run(|Microsoft.AspNetCore.Hosting.WebHostExtensions.Run(|"
	  "Microsoft.AspNetCore.Hosting.WebHostExtensions.WaitForShutdown(|*.<Main>(" }, // The compiler's wrapper of an
											 // async Main.
};

// A method that waits for a signal and has such a name is a consumer at its empty queue.
#define CONSUMERS "*.Dequeue(|*.TryDequeue(|*.Take(|*.TryTake("

// The runtime stops a thread for a collection in a signal's handler, or as it returns from native code. Those of its
// functions have no names.
#define SAFE_POINTS "__restore_rt|Interop|*PInvoke"

// Names come from the recorder, which takes them from the runtime's tables, and from the runtime's debug file.
static const struct wait_rule runtime_functions[] = {
	{ PURPOSE_GC, FORCE_FINAL, 0,
	  "[garbage collection]|[suspending threads]|[allocat|*GCHeap::WaitUntilGCComplete|"
	  "*gc_heap::wait_for_gc_done|*GCHeap::GarbageCollect|*GCHeap::Alloc|*RareDisablePreemptiveGC|"
	  "ThreadSuspend::|GCInterface|CORINFO_HELP_NEW|CORINFO_HELP_BOX|CORINFO_HELP_POLL_GC|"
	  "CORINFO_HELP_STOP_FOR_GC|*FastAllocateString|*AllocateNewArray|*_InternalAlloc|RhpNew|RhpGcAlloc|"
	  "RhpGcPoll|RhpWaitForGC|ThreadNative_PollGC" },
	{ PURPOSE_OTHER, FORCE_FINAL, 0, "[prestub]|[compiling a method]|[type loading]|[binding|ThreadNative_Start" },
	{ PURPOSE_LOCK, FORCE_FINAL, ON_MONITOR | ON_HANDLE,
	  "System.Threading.Monitor::Enter|System.Threading.Monitor::ReliableEnter|"
	  "System.Threading.Monitor::TryEnter|Monitor_Enter|Monitor_TryEnter|CORINFO_HELP_MON_ENTER|JIT_MonEnter|"
	  "JIT_MonReliableEnter|JIT_MonTryEnter" },
	{ PURPOSE_IDLE, FORCE_FINAL, 0, "*WaitOnePrioritized" },
	{ PURPOSE_HANDLE, FORCE_GENERAL, ON_HANDLE,
	  "System.Threading.Monitor::ObjWait|Monitor_Wait|System.Threading.WaitHandle::|WaitHandle_|"
	  "System.Threading.Thread::Join|ThreadNative_Join" },
	{ PURPOSE_SLEEP, FORCE_GENERAL, 0, "System.Threading.Thread::Sleep|ThreadNative_Sleep" },
};

// The C library's, without their leading underscores; then those of Go, Rust, Java and Python.
static const struct wait_rule native_functions[] = {
	{ PURPOSE_HANDLE, FORCE_PRIMITIVE, 0,
	  "pthread_cond_wait|pthread_cond_timedwait|pthread_cond_clockwait|sem_wait|sem_timedwait|sem_clockwait|"
	  "new_sem_wait|runtime.futexsleep|runtime.usleep|*Condvar::wait|*thread::park" },
	{ PURPOSE_SOCKET, FORCE_PRIMITIVE, 0, "poll|ppoll|select|pselect" },
	{ PURPOSE_LOCK, FORCE_GENERAL, NATIVE_MUTEX,
	  "pthread_mutex_lock|pthread_mutex_timedlock|pthread_mutex_clocklock|pthread_rwlock_|lll_lock_wait_private|"
	  "flock|lockf|runtime.lock2|*Mutex::lock_contended" },
	{ PURPOSE_LOCK, FORCE_FINAL, 0, "ObjectMonitor::enter|take_gil" },
	{ PURPOSE_HANDLE, FORCE_GENERAL, 0,
	  "pthread_join|pthread_clockjoin|pthread_timedjoin|pthread_barrier_wait|wait4|waitpid|waitid" },
	{ PURPOSE_SLEEP, FORCE_GENERAL, 0, "nanosleep|clock_nanosleep|usleep" },
	{ PURPOSE_SOCKET, FORCE_GENERAL, 0, "getaddrinfo" },
	{ PURPOSE_IDLE, FORCE_FINAL, 0, "epoll_wait|epoll_pwait|sigwait|sigtimedwait|sigsuspend|runtime.netpoll" },
	{ 0, FORCE_NONE, YIELDS, "sched_yield" },
};

static const struct wait_rule kernel_functions[] = {
	{ PURPOSE_IDLE, FORCE_FINAL, 0,
	  "ep_poll|do_epoll_wait|*sys_epoll_|*sys_accept|inet_csk_accept|*sys_pause|*sigsuspend|*sigtimedwait|"
	  "n_tty_read|inotify_read|signalfd_read|worker_thread|rescuer_thread|smpboot_thread_fn|kthread" },
	{ PURPOSE_DISK, FORCE_FINAL, 0,
	  "io_schedule|folio_wait_|wait_on_page_|balance_dirty_pages|vfs_fsync|*sys_fsync|*sys_fdatasync|"
	  "jbd2_log_wait|ext4_|xfs_|btrfs_|nfs_|fuse_simple_request" },
	{ PURPOSE_SOCKET, FORCE_GENERAL, 0,
	  "sk_wait_data|sk_stream_wait_|tcp_recvmsg|tcp_sendmsg|udp_recvmsg|*inet_stream_connect|unix_stream_|"
	  "unix_dgram_|sock_recvmsg|sock_read_iter|sock_write_iter" },
	{ PURPOSE_HANDLE, FORCE_GENERAL, 0, "pipe_read|anon_pipe_read" },
	{ PURPOSE_SLEEP, FORCE_GENERAL, 0, "do_nanosleep|hrtimer_nanosleep" },
	{ 0, FORCE_NONE, YIELDS, "*sys_sched_yield" },
};

struct frame_clue {
	bool is_known, is_consumer, is_safe_point;
	uint8_t purpose, force, flags;
};

struct stack_clue {
	bool is_known;
	uint8_t purpose, flags;
};

static const struct {
	const char *name, *description;
} words[PURPOSE_COUNT] = {
	[PURPOSE_OTHER] = { "other", "something else" },
	[PURPOSE_IDLE] = { "idle", "idle, with no work to do" },
	[PURPOSE_LOCK] = { "lock", "waiting for a lock" },
	[PURPOSE_TASK] = { "task", "blocking on a task" },
	[PURPOSE_HANDLE] = { "handle", "waiting for a signal or another thread" },
	[PURPOSE_SLEEP] = { "sleep", "sleeping" },
	[PURPOSE_GC] = { "gc", "stopped for the garbage collector" },
	[PURPOSE_DISK] = { "disk", "waiting for a disk" },
	[PURPOSE_SOCKET] = { "socket", "waiting for a socket" },
	[PURPOSE_NO_CPU] = { "no-cpu", "waiting for a CPU" },
	[PURPOSE_THROTTLED] = { "throttled", "throttled by a CPU quota" },
};

const char *wait_purpose_name(enum wait_purpose purpose)
{
	return words[purpose].name;
}

const char *wait_purpose_description(enum wait_purpose purpose)
{
	return words[purpose].description;
}

static void apply_rules(struct frame_clue *clue, const struct wait_rule *rules, size_t count, const char *name)
{
	for (const struct wait_rule *rule = rules; rule < rules + count; rule++) {
		if (text_matches_any(name, rule->patterns)) {
			clue->purpose = rule->purpose;
			clue->force = rule->force;
			clue->flags |= rule->flags;
			return;
		}
	}
}

#define APPLY_RULES(clue, rules, name) apply_rules(clue, rules, ARRAY_SIZE(rules), name)

static struct frame_clue examine(const struct trace_frame *frame)
{
	struct frame_clue clue = { .is_known = true };
	const char *name = frame->function;
	clue.is_safe_point = text_matches_any(name, SAFE_POINTS);
	if (frame->kind == FRAME_KERNEL) {
		APPLY_RULES(&clue, kernel_functions, name);
	} else if (frame->kind == FRAME_MANAGED && strcmp(frame->module, "[jit]") != 0) {
		clue.flags = MANAGED;
		clue.is_consumer = text_matches_any(name, CONSUMERS);
		if (frame->role == ASSEMBLY_FRAMEWORK) {
			APPLY_RULES(&clue, framework_methods, name);
		} else if (!strstr(name, "IL_STUB")) {
			clue.force = FORCE_BOUNDARY;
		}
		APPLY_RULES(&clue, any_methods, name);
	} else {
		if (text_matches_any(frame->module, "libcoreclr.|libclrgc|libclrjit."))
			clue.flags = IN_RUNTIME;
		APPLY_RULES(&clue, native_functions, name + strspn(name, "_"));
		APPLY_RULES(&clue, runtime_functions, name); // A single-file app has the runtime within its program.
	}
	return clue;
}

static struct frame_clue clue_of(struct wait_classifier *classifier, const struct trace_frame *frame)
{
	frame = trace_frame_function(frame);
	struct frame_clue *clue = ARRAY_SLOT(classifier->frames, classifier->frame_capacity, frame->index);
	if (!clue->is_known)
		*clue = examine(frame);
	return *clue;
}

// What the one call at the leaf waits for.
struct leaf_call {
	enum wait_purpose purpose;
	enum clue_force force;
	unsigned flags;
};

static struct leaf_call examine_call(struct wait_classifier *classifier, const struct trace_stack *node)
{
	struct leaf_call call = { 0 };
	for (; node && call.force != FORCE_FINAL; node = node->caller) {
		struct frame_clue clue = clue_of(classifier, node->frame);
		if (clue.is_safe_point && call.force == FORCE_PRIMITIVE && call.purpose == PURPOSE_HANDLE &&
		    (call.flags & (IN_RUNTIME | MANAGED)) == IN_RUNTIME)
			return (struct leaf_call){ PURPOSE_GC, FORCE_FINAL, call.flags };
		call.flags |= clue.flags;
		if (clue.is_consumer && call.purpose == PURPOSE_HANDLE)
			return (struct leaf_call){ PURPOSE_IDLE, FORCE_FINAL, call.flags };
		if (clue.force == FORCE_BOUNDARY)
			break;
		if (clue.force > FORCE_PRIMITIVE || !call.force) {
			call.purpose = clue.purpose;
			call.force = clue.force;
		}
	}
	return call;
}

static struct stack_clue examine_stack(struct wait_classifier *classifier, const struct trace_stack *stack)
{
	struct leaf_call call = examine_call(classifier, stack);
	unsigned thread_flags = 0;
	bool has_app_code = false, is_whole = true;
	for (const struct trace_stack *node = stack; node; node = node->caller) {
		thread_flags |= clue_of(classifier, node->frame).flags;
		has_app_code |= node->frame->is_app_code;
		if (!node->caller)
			is_whole = strcmp(node->frame->function, MARKER_TRUNCATED) != 0;
	}
	enum wait_purpose purpose = call.purpose;
	bool waits_for_signal = purpose == PURPOSE_HANDLE || purpose == PURPOSE_SLEEP;
	if (!(thread_flags & MANAGED)) {
		bool is_runtimes = thread_flags & IN_RUNTIME && purpose != PURPOSE_GC && purpose != PURPOSE_DISK;
		if (is_whole && (is_runtimes || call.force == FORCE_PRIMITIVE))
			purpose = PURPOSE_IDLE;
	} else if (call.flags & NATIVE_MUTEX && call.flags & ON_HANDLE && purpose == PURPOSE_HANDLE) {
		purpose = PURPOSE_LOCK; // A named Mutex is one of the C library's.
	} else if (call.flags & IN_RUNTIME && !(call.flags & ON_HANDLE) &&
		   (call.force == FORCE_PRIMITIVE || (call.flags & NATIVE_MUTEX && purpose == PURPOSE_LOCK))) {
		purpose = PURPOSE_OTHER; // One of the runtime's own locks or events.
	} else if (waits_for_signal && is_whole && !has_app_code && !(thread_flags & ON_POOL_THREAD)) {
		purpose = PURPOSE_IDLE; // A library's own thread, between its rounds.
	}
	unsigned flags = (call.flags & (ON_HANDLE | ON_MONITOR | YIELDS)) | (thread_flags & (ON_POOL_THREAD | MANAGED));
	return (struct stack_clue){ true, purpose, flags };
}

struct wait_site wait_classify(struct wait_classifier *classifier, const struct trace_stack *stack,
			       const struct trace_thread *thread, const char *kind)
{
	struct stack_clue clue = { 0 };
	if (stack) {
		struct stack_clue *known = ARRAY_SLOT(classifier->stacks, classifier->stack_capacity, stack->index);
		if (!known->is_known)
			*known = examine_stack(classifier, stack);
		clue = *known;
	}
	struct wait_site site = { clue.purpose,
				  { clue.flags & ON_HANDLE, clue.flags & ON_MONITOR, clue.flags & ON_POOL_THREAD } };
	// Where the stack has no method, the names of the runtime's threads tell.
	if (!(clue.flags & MANAGED) && text_starts_with(thread->name, ".NET ")) {
		site.marks.on_pool_thread = text_matches_any(thread->name, ".NET TP Worker|.NET ThreadPool");
		if (!site.marks.on_pool_thread && site.purpose != PURPOSE_GC && site.purpose != PURPOSE_DISK)
			site.purpose = PURPOSE_IDLE;
	}
	if (!kind || strcmp(kind, "sleeping") == 0)
		return site;
	// A thread that spins gives its CPU away, and still waits for the same thing.
	bool spins = clue.flags & YIELDS && clue.flags & MANAGED && site.purpose != PURPOSE_OTHER;
	if (strcmp(kind, "disk") == 0)
		site.purpose = PURPOSE_DISK;
	else if (strcmp(kind, "throttled") == 0)
		site.purpose = PURPOSE_THROTTLED;
	else if (strcmp(kind, "preempted") == 0 && !spins)
		site.purpose = PURPOSE_NO_CPU;
	return site;
}

void wait_classifier_free(struct wait_classifier *classifier)
{
	free(classifier->frames);
	free(classifier->stacks);
}
