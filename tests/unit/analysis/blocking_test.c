// The metric wait, the verbs locks and threadpool, and their findings, on traces whose figures are exact.
#include "analysis/analysis.h"
#include "base/text.h"
#include "nettrace-format/runtime_events.h"
#include "render/result_output.h"
#include "tests/unit/trace/made_trace.h"

enum {
	ORDER = 0x10000,
	SAVE = 0x11000,
	ENTER = 0x12000,
	HANDLE = 0x13000,
	RESULT = 0x14000,
	SLEEP = 0x15000,
	SEMAPHORE = 0x16000,
	WORKER = 0x17000,
	LOG = 0x18000,
	LIBRARY = 0x19000,
	DEFINE_EVENT = 0x1a000,
	WRITE_LOCK = 0x1b000,
};

#define FIRST_LOCK 0xa0
#define SECOND_LOCK 0xb0

static struct made_trace begin_trace(void)
{
	static const char *const functions[] = {
		"Shop.Orders.Place()",
		"Shop.Orders.Save()",
		"System.Threading.Monitor.Enter(object)",
		"System.Threading.Monitor.Wait(object)",
		"System.Threading.Tasks.Task.InternalWait()",
		"System.Threading.Thread.Sleep(int32)",
		"System.Threading.SemaphoreSlim.Wait()",
		"System.Threading.PortableThreadPool+WorkerThread.WorkerThreadStart()",
		"System.Diagnostics.Tracing.NativeRuntimeEventSource.ContentionStart()",
		"System.IO.Pipe.Flush()",
		"System.Diagnostics.Tracing.NameInfo.GetOrCreateEventHandle()",
		"System.Threading.ReaderWriterLockSlim.EnterWriteLock()",
	};
	struct made_trace made = made_trace_begin("10000000");
	for (uint64_t id = 1, start = ORDER; start <= WRITE_LOCK; id++, start += 0x1000) {
		universal_put_mapping(&made.payload, id, start, start + 0x1000, 0,
				      start < ENTER ? "Shop.dll" : "System.Private.CoreLib.dll", 0);
		made_event(&made, &universal_mapping, NO_STACK);
		universal_put_symbol(&made.payload, id, id, start, start + 0x1000, functions[id - 1]);
		made_event(&made, &universal_symbol, NO_STACK);
	}
	return made;
}

static struct made_trace *at(struct made_trace *made, uint64_t ms, uint32_t tid)
{
	made->ms = ms;
	made->tid = tid;
	return made;
}

enum wait_state {
	ENDS,
	GOES_ON
};

static void put_wait(struct made_trace *made, uint64_t ms, enum wait_state state, const uint64_t *stack, size_t depth)
{
	static const struct field fields[] = { { "Kind", FIELD_UTF16Z, 0 }, { "Ongoing", FIELD_U32, 0 } };
	text_to_utf16z(&made->payload, "sleeping");
	buffer_u32(&made->payload, state);
	made_event(made, &(struct event_schema){ "RecTrace", "Wait", .fields = fields, .field_count = 2 }, NO_STACK);
	buffer_varint(&made->payload, ms * MS);
	made_event(made, &universal_cswitch, stack, depth);
}

#define contend(made, lock, owner, ...) put_contention(made, lock, owner, STACK(__VA_ARGS__))

static void put_contention(struct made_trace *made, uint64_t lock, uint64_t owner, const uint64_t *stack, size_t depth)
{
	buffer_put(&made->payload, "\0\0", 3);
	buffer_u64(&made->payload, lock);
	buffer_u64(&made->payload, 0);
	buffer_u64(&made->payload, owner);
	made_event(made, RUNTIME_EVENT(RUNTIME_CONTENTION_START, 2), stack, depth);
}

static void acquire(struct made_trace *made)
{
	buffer_put(&made->payload, "\0\0", 3);
	made_event(made, RUNTIME_EVENT(91, 0), NO_STACK);
}

static void name_owner(struct made_trace *made, uint64_t lock, uint32_t owner, uint64_t age_ms)
{
	static const struct field fields[] = { { "LockID", FIELD_U64, 0 },
					       { "OwnerTid", FIELD_U32, 0 },
					       { "AgeNs", FIELD_U64, 0 } };
	buffer_u64(&made->payload, lock);
	buffer_u32(&made->payload, owner);
	buffer_u64(&made->payload, age_ms * MS);
	made_event(made, &(struct event_schema){ "RecTrace", "LockOwner", .fields = fields, .field_count = 3 },
		   NO_STACK);
}

static void adjust(struct made_trace *made, uint32_t threads, uint32_t reason)
{
	buffer_u64(&made->payload, 0);
	buffer_u32(&made->payload, threads);
	buffer_u32(&made->payload, reason);
	buffer_u16(&made->payload, 0);
	made_event(made, RUNTIME_EVENT(55, 0), NO_STACK);
}

// The verb's text holds each of the parts, or lacks it if that begins with "!". Runs of spaces count as one.
static void assert_answer(struct made_trace *made, const char *verb, const char *metric, const char *const *parts)
{
	if (!made->trace)
		made_trace_open(made);
	CLEANUP(question_free) struct question question = question_create(analysis_find(verb));
	if (metric)
		*(const char **)question_parameter(&question, "metric") = metric;
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	CLEANUP(buffer_free) struct buffer whole = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	result_write_text(&question.result, &whole);
	for (const char *c = buffer_string(&whole); *c; c++)
		if (*c != ' ' || c[1] != ' ')
			buffer_u8(&text, *c);
	for (; *parts; parts++)
		if (!strstr(buffer_string(&text), *parts + (**parts == '!')) != (**parts == '!'))
			fail_msg("expected '%s' of:\n%s", *parts, buffer_string(&text));
}

static void a_wait_counts_once_from_whichever_source_has_it(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	put_wait(at(&made, 100, 11), 100, ENDS, STACK(HANDLE, RESULT, ORDER)); // It began before the session.
	made_event(at(&made, 200, 11), RUNTIME_EVENT(301, 0), STACK(HANDLE, RESULT, ORDER));
	put_wait(at(&made, 499, 11), 298, ENDS, STACK(HANDLE, RESULT, ORDER));
	made_event(at(&made, 500, 11), RUNTIME_EVENT(302, 0), NO_STACK);
	made_event(at(&made, 600, 11), RUNTIME_EVENT(301, 0), STACK(HANDLE, SAVE));
	contend(at(&made, 700, 12), FIRST_LOCK, 11, ORDER);
	acquire(at(&made, 710, 12));
	put_wait(at(&made, 1000, 11), 399, GOES_ON, STACK(HANDLE, SAVE));
	put_wait(at(&made, 1000, 12), 50, ENDS, STACK(SLEEP, SAVE));
	put_wait(at(&made, 1000, 13), 1000, GOES_ON, STACK(HANDLE, WORKER));
	assert_answer(&made, "report", "wait",
		      NAMES("800.0 ms in 3 waits", "400.0 ms of it is in waits that had not ended", "set aside: 1.00 s",
			    "400.0 ms blocking on a task", "400.0 ms waiting for a signal"));
	assert_answer(&made, "report", "off-cpu",
		      NAMES("847.0 ms in 4 waits", "set aside: 1.00 s", "50.0 ms sleeping", "!WorkerThreadStart"));
	assert_answer(&made, "report", "contention",
		      NAMES("10.0 ms in 1 waits", "wait handles, 400.0 ms", "-m wait --lines"));
	made_scope(&made, (struct scope_options){ .from_ns = 450 * MS, .to_ns = 720 * MS });
	assert_answer(&made, "report", "wait", NAMES("170.0 ms in 2 waits"));
	assert_answer(&made, "report", "contention", NAMES("!-m wait"));
}

static void a_lock_has_its_waiters_and_what_the_holder_did_while_they_waited(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	made_sample(at(&made, 50, 11), STACK(ORDER)); // Nobody waits yet.
	contend(at(&made, 100, 12), FIRST_LOCK, 11, ORDER);
	contend(at(&made, 200, 13), FIRST_LOCK, 11, ORDER);
	put_wait(at(&made, 400, 11), 340, ENDS, STACK(SLEEP, SAVE, ORDER));
	put_wait(at(&made, 400, 12), 300, ENDS, STACK(ENTER, ORDER));
	acquire(at(&made, 400, 12));
	made_sample(at(&made, 500, 11), STACK(ORDER)); // It has released the lock.
	made_sample(at(&made, 500, 12), STACK(SAVE, ORDER));
	acquire(at(&made, 600, 13));
	made_sample(at(&made, 1000, 13), STACK(SAVE, ORDER));
	assert_answer(&made, "locks", NULL,
		      NAMES("Monitor 0xa0 in", "700.0 ms in 2 waits, the longest 400.0 ms",
			    "700.0 ms 2 Shop!Orders.Place\n", "300.0 ms Shop!Orders.Save sleeping",
			    "10.0 ms Shop!Orders.Save on a CPU", "!Orders.Place on a CPU", "!Still waiting"));
	assert_answer(
		&made, "diagnose", NULL,
		NAMES("1. lock (high): 700.0 ms", "At: Shop!Orders.Place", "holder was sleeping at Shop!Orders.Save"));
	made_scope(&made, (struct scope_options){ .thread = "13" });
	assert_answer(&made, "locks", NULL, NAMES("400.0 ms in 1 wait,", "200.0 ms Shop!Orders.Save sleeping"));
}

static void a_cycle_from_before_the_recording_is_read_from_the_owners(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	contend(at(&made, 500, 13), SECOND_LOCK, 12, SAVE);
	name_owner(at(&made, 2000, 11), SECOND_LOCK, 12, 0);
	put_wait(&made, 2000, GOES_ON, STACK(ENTER, ORDER));
	name_owner(at(&made, 2000, 12), FIRST_LOCK, 11, 0);
	put_wait(&made, 2000, GOES_ON, STACK(ENTER, ORDER));
	put_wait(at(&made, 2000, 13), 1500, GOES_ON, STACK(ENTER, SAVE));
	name_owner(at(&made, 2000, 14), FIRST_LOCK, 13, 0); // Left on its stack by an earlier wait.
	put_wait(&made, 2000, GOES_ON, STACK(SLEEP, SAVE));
	assert_answer(&made, "locks", NULL,
		      NAMES("2 threads wait for each other. Threads behind them: 1.\n",
			    "11 the start Shop!Orders.Place waits for Monitor 0xb0, held by 12",
			    "1 500.0 ms 13 Shop!Orders.Save"));
	assert_answer(
		&made, "diagnose", NULL,
		NAMES("1. deadlock (high): 5.50 s", "At: Shop!Orders.Place", "from the start", "!inferred", "!2. "));
}

static void a_cycle_of_contention_events_alone_is_inferred(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	made_sample(at(&made, 100, 12), STACK(ORDER));
	contend(at(&made, 500, 11), SECOND_LOCK, 12, ORDER);
	contend(at(&made, 600, 12), FIRST_LOCK, 11, SAVE);
	contend(at(&made, 600, 13), 0xc0, 14, SAVE);
	acquire(at(&made, 2000, 13));
	assert_answer(&made, "locks", NULL, NAMES("Threads behind them: 0. Inferred", "Waits were not recorded"));
	made_scope(&made, (struct scope_options){ .to_ns = 700 * MS });
	assert_answer(&made, "locks", NULL, NAMES("400.0 ms in 3 waits", "!Deadlock"));
}

static void locks_that_nobody_gets_are_a_deadlock_but_idle_consumers_are_none(void **state)
{
	for (int is_pool = 0; is_pool < 2; is_pool++) {
		CLEANUP(made_trace_free) struct made_trace made = begin_trace();
		for (uint32_t tid = 11; tid < 14; tid++)
			put_wait(at(&made, 2000, tid), 2000, GOES_ON,
				 STACK(HANDLE, SEMAPHORE, ORDER, is_pool ? WORKER : SAVE));
		assert_answer(&made, "diagnose", NULL,
			      is_pool ? NAMES("1. deadlock (high): 6.00 s", "inferred", "SemaphoreSlim")
				      : NAMES("!(high)"));
	}
}

static void put_counter(struct made_trace *made, const char *name, double mean)
{
	static const struct field fields[] = { { "Name", FIELD_UTF16Z, 0 },
					       { "Mean", FIELD_DOUBLE, 0 },
					       { "IntervalSec", FIELD_DOUBLE, 0 } };
	text_to_utf16z(&made->payload, name);
	buffer_put(&made->payload, (double[]){ mean, 2 }, 2 * sizeof(double));
	made_event(made,
		   &(struct event_schema){ "System.Runtime", "EventCounters", .fields = fields, .field_count = 3 },
		   NO_STACK);
}

static void threads_beyond_the_pools_goal_do_not_hide_its_starvation(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	adjust(at(&made, 500, 10), 2, 3);
	put_wait(at(&made, 2000, 11), 2000, GOES_ON, STACK(SLEEP, SAVE, WORKER));
	put_wait(at(&made, 2000, 12), 2000, GOES_ON, STACK(SLEEP, SAVE, WORKER));
	put_counter(&made, "threadpool-thread-count", 20);
	put_counter(&made, "threadpool-queue-length", 10);
	assert_answer(&made, "diagnose", NULL, NAMES("1. thread-pool (high): 24.00 s", "At: Shop!Orders.Save"));
}

static void blocked_pool_threads_are_a_finding_once_the_pool_starves(void **state)
{
	for (int starves = 0; starves < 2; starves++) {
		CLEANUP(made_trace_free) struct made_trace made = begin_trace();
		adjust(at(&made, 500, 10), 3, 3);
		adjust(at(&made, 1000, 10), 4, starves ? 6 : 3);
		put_wait(at(&made, 2000, 11), 2000, GOES_ON, STACK(SLEEP, SAVE, WORKER));
		put_wait(at(&made, 2000, 12), 1000, ENDS, STACK(SLEEP, SAVE, WORKER));
		put_wait(at(&made, 2000, 13), 2000, GOES_ON, STACK(HANDLE, WORKER));
		put_wait(at(&made, 2000, 14), 2000, GOES_ON, STACK(SLEEP, ORDER));
		assert_answer(&made, "threadpool", NULL,
			      NAMES("Threads blocked 3.00 s in 2 waits", starves ? "Starvation 1\n" : "Starvation none",
				    "aimed for 3 to 4", "Blocked threads 1.5 2 ",
				    "100.0 % 3.00 s 2 Shop!Orders.Save sleeping", "!Orders.Place"));
		assert_answer(&made, "diagnose", NULL,
			      starves ? NAMES("1. thread-pool (high): 3.00 s", "At: Shop!Orders.Save")
				      : NAMES("Nothing found"));
	}
}

static void blocking_on_tasks_is_a_finding_in_a_pool_that_has_grown_for_it(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	for (uint32_t tid = 11; tid < 15; tid++)
		put_wait(at(&made, 1000, tid), 900, ENDS, STACK(HANDLE, RESULT, ORDER, WORKER));
	assert_answer(&made, "diagnose", NULL,
		      NAMES("1. thread-pool (high): 3.60 s", "blocking on a task", "At: Shop!Orders.Place"));
}

static void a_lock_is_not_awaited_at_the_code_that_logs_the_wait(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	put_wait(at(&made, 100, 11), 50, ENDS, STACK(LOG, ENTER, LIBRARY));
	assert_answer(&made, "locks", NULL, NAMES("Pipe.Flush", "!ContentionStart"));
}

static void the_runtimes_own_waits_are_not_all_that_blocks_a_pool(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	adjust(at(&made, 50, 10), 4, 0);
	made_event(at(&made, 100, 11), RUNTIME_EVENT(301, 0), STACK(HANDLE, RESULT, ORDER, WORKER));
	made_event(at(&made, 200, 11), RUNTIME_EVENT(302, 0), NO_STACK);
	assert_answer(&made, "threadpool", NULL, NAMES("blocking on a task", "lacks threads that sleep"));
}

static void sleeping_with_a_lock_is_evidence_of_that_lock(void **state)
{
	for (int is_monitor = 0; is_monitor < 2; is_monitor++) {
		CLEANUP(made_trace_free) struct made_trace made = begin_trace();
		for (uint32_t tid = 12; is_monitor && tid < 15; tid++)
			contend(at(&made, 100, tid), FIRST_LOCK, 11, ORDER, WORKER);
		adjust(at(&made, 1000, 10), 4, 6);
		put_wait(at(&made, 2000, 11), 1900, ENDS, STACK(SLEEP, SAVE, ORDER, WORKER));
		for (uint32_t tid = 12; tid < 15; tid++) {
			put_wait(at(&made, 2000, tid), 1900, ENDS,
				 STACK(is_monitor ? ENTER : WRITE_LOCK, ORDER, WORKER));
			if (is_monitor)
				acquire(&made);
		}
		assert_answer(&made, "diagnose", NULL,
			      NAMES("1. lock (high): 5.70 s", "about 3 at a time", "was sleeping at Shop!Orders.Save",
				    is_monitor ? "!probably" : "probably", "!thread-pool (high)"));
	}
}

static void sleeping_beside_a_lock_is_a_finding_of_its_own(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	adjust(at(&made, 1000, 10), 4, 6);
	put_wait(at(&made, 2000, 11), 1900, ENDS, STACK(SLEEP, SAVE, WORKER));
	put_wait(at(&made, 2000, 12), 1900, ENDS, STACK(WRITE_LOCK, ORDER, WORKER));
	assert_answer(&made, "diagnose", NULL,
		      NAMES("lock (high)", "thread-pool (high)", "1 wait took", "in 1 wait.", "!holder", "!at a time"));
}

static void a_lock_inside_tracing_is_no_finding_but_one_that_reports_itself_is(void **state)
{
	for (int is_tracing = 0; is_tracing < 2; is_tracing++) {
		CLEANUP(made_trace_free) struct made_trace made = begin_trace();
		contend(at(&made, 100, 12), FIRST_LOCK, 11, is_tracing ? DEFINE_EVENT : LOG, ORDER);
		acquire(at(&made, 1000, 12));
		assert_answer(&made, "diagnose", NULL, NAMES(is_tracing ? "Nothing found" : "1. lock (high)"));
	}
}

static void a_brief_queue_at_a_lock_is_no_finding(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	contend(at(&made, 4900, 12), FIRST_LOCK, 11, ORDER);
	acquire(at(&made, 5000, 12));
	assert_answer(&made, "diagnose", NULL, NAMES("Nothing found"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_counts_once_from_whichever_source_has_it),
		cmocka_unit_test(a_lock_has_its_waiters_and_what_the_holder_did_while_they_waited),
		cmocka_unit_test(a_cycle_from_before_the_recording_is_read_from_the_owners),
		cmocka_unit_test(a_cycle_of_contention_events_alone_is_inferred),
		cmocka_unit_test(locks_that_nobody_gets_are_a_deadlock_but_idle_consumers_are_none),
		cmocka_unit_test(threads_beyond_the_pools_goal_do_not_hide_its_starvation),
		cmocka_unit_test(blocked_pool_threads_are_a_finding_once_the_pool_starves),
		cmocka_unit_test(blocking_on_tasks_is_a_finding_in_a_pool_that_has_grown_for_it),
		cmocka_unit_test(a_lock_is_not_awaited_at_the_code_that_logs_the_wait),
		cmocka_unit_test(the_runtimes_own_waits_are_not_all_that_blocks_a_pool),
		cmocka_unit_test(sleeping_with_a_lock_is_evidence_of_that_lock),
		cmocka_unit_test(sleeping_beside_a_lock_is_a_finding_of_its_own),
		cmocka_unit_test(a_lock_inside_tracing_is_no_finding_but_one_that_reports_itself_is),
		cmocka_unit_test(a_brief_queue_at_a_lock_is_no_finding),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
