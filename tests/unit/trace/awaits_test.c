// The metric await and its finding, on traces whose times are exact.
#include "analysis/analysis.h"
#include "base/text.h"
#include "events/await_site.h"
#include "events/own_events.h"
#include "events/source.h"
#include "events/task_events.h"
#include "tests/unit/trace/made_trace.h"
#include "trace/metric.h"

// An address for each function. Those of the app come first.
enum {
	OUTER = 0x10000,
	INNER = 0x10100,
	PLAIN = 0x10200,
	LIBRARY = 0x20000,
	BOX = 0x20100,
	NOTIFY = 0x20200,
	POOL = 0x20300,
	TIMER = 0x20400,
	RELEASE = 0x20500,
	WRITE = 0x20600,
	SOCKET = 0x20700,
};

static struct made_trace begin_trace(void)
{
	static const char *const names[][9] = {
		{ "App.Jobs+<Outer>d__1.MoveNext()", "App.Jobs+<Inner>d__2.MoveNext()", "App.Jobs.Plain()" },
		{ "System.IO.Reader+<ReadAsync>d__3.MoveNext()",
		  ("System.Runtime.CompilerServices.AsyncTaskMethodBuilder`1+AsyncStateMachineBox`1[System.Int32,App."
		   "Jobs+<Inner>d__2].MoveNext()"),
		  "System.Threading.Tasks.Task.RunContinuations(class System.Object)",
		  "System.Threading.ThreadPoolWorkQueue.Dispatch()", "System.Threading.TimerQueueTimer.Fire(bool)",
		  "System.Threading.SemaphoreSlim.Release(int32)",
		  "System.Threading.Channels.UnboundedChannel`1+UnboundedChannelWriter[System.Int32].TryWrite(!0)",
		  "System.Net.Sockets.SocketAsyncEngine.Execute()" },
	};
	struct made_trace made = made_trace_begin("1");
	for (uint64_t id = 1; id <= ARRAY_SIZE(names); id++) {
		universal_put_mapping(&made.payload, id, id << 16, (id + 1) << 16, 0,
				      id == 1 ? "App.dll" : "System.Private.CoreLib.dll", 0);
		made_event(&made, &universal_mapping, NO_STACK);
		for (uint64_t i = 0, start = id << 16; names[id - 1][i]; i++, start += 0x100) {
			universal_put_symbol(&made.payload, start, id, start, start + 0x100, names[id - 1][i]);
			made_event(&made, &universal_symbol, NO_STACK);
		}
	}
	return made;
}

#define TASK_EVENT(name, event_id) (&(struct event_schema){ PROVIDER_TASKS, name, .id = (event_id) })
#define WORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ })

static void create(struct made_trace *made, uint32_t id, const char *name, uint64_t function)
{
	buffer_u32(&made->payload, id);
	text_to_utf16z(&made->payload, name);
	made_event(made, TASK_EVENT("TraceOperationBegin", 14), STACK(function));
}

static void await(struct made_trace *made, uint32_t id, uint64_t function, uint32_t awaited_id)
{
	buffer_put(&made->payload, WORDS(1, 0, awaited_id, 2, id));
	made_event(made, TASK_EVENT("TaskWaitBegin", 10), STACK(function));
}

// An async method begins with an await of that task, or with 0 of something else.
static void start(struct made_trace *made, uint32_t id, uint64_t function, uint32_t awaited_id)
{
	create(made, id, "Async: <>d", function);
	if (awaited_id)
		await(made, id, function, awaited_id);
}

static void notify(struct made_trace *made, uint32_t id, uint64_t waker)
{
	buffer_put(&made->payload, WORDS(id, 0));
	made_event(made, TASK_EVENT("TraceSynchronousWorkBegin", 17), STACK(NOTIFY, waker));
}

static void resume(struct made_trace *made, uint32_t id, uint32_t awaited_id, uint64_t caller)
{
	if (awaited_id) {
		buffer_put(&made->payload, WORDS(1, 0, awaited_id));
		made_event(made, TASK_EVENT("TaskWaitEnd", 11), NO_STACK);
	}
	buffer_put(&made->payload, WORDS(id, 2));
	made_event(made, TASK_EVENT("TraceSynchronousWorkBegin", 17), STACK(BOX, caller));
}

static void finish(struct made_trace *made, uint32_t id, uint64_t function)
{
	buffer_put(&made->payload, WORDS(id, 1));
	made_event(made, TASK_EVENT("TraceOperationEnd", 15), STACK(function, BOX));
}

// The method finishes, and the one that awaits it goes on.
static void return_to(struct made_trace *made, uint32_t id, uint64_t function, uint32_t awaiter_id)
{
	finish(made, id, function);
	notify(made, id, function);
	resume(made, awaiter_id, id, NOTIFY);
}

static void end_work(struct made_trace *made, int count)
{
	while (count--)
		made_event(made, TASK_EVENT("TraceSynchronousWorkEnd", 18), NO_STACK);
}

// A channel's writer queues its reader, which the pool then runs.
static void wake_reader(struct made_trace *made, uint32_t id)
{
	buffer_u64(&made->payload, 77);
	made_event(made, &(struct event_schema){ PROVIDER_FRAMEWORK, "ThreadPoolEnqueueWork", .id = 30 },
		   STACK(WRITE, PLAIN));
	buffer_u64(&made->payload, 77);
	made_event(made, &(struct event_schema){ PROVIDER_FRAMEWORK, "ThreadPoolDequeueWork", .id = 31 }, STACK(POOL));
	resume(made, id, 0, POOL);
}

static void set_paused(struct made_trace *made, uint64_t ms, bool is_paused)
{
	made->ms = ms;
	text_to_utf16z(&made->payload, "async");
	buffer_u32(&made->payload, is_paused);
	made_event(made, &own_sampling, NO_STACK);
}

static void open_at(struct made_trace *made, uint64_t ms)
{
	made->ms = ms;
	made_sample(made, STACK(PLAIN));
	made_trace_open(made);
}

struct await_row {
	const struct trace_frame *frame;
	const char *label;
	uint64_t weight;
};

struct await_rows {
	struct await_row rows[8];
	struct metric_findings findings;
};

static void add_sample(void *context, const struct trace_sample *sample)
{
	struct await_row *row = ((struct await_rows *)context)->rows;
	while (row->frame && (row->frame != sample->stack->frame || row->label != sample->label))
		row++;
	*row = (struct await_row){ sample->stack->frame, sample->label, row->weight + sample->weight };
}

// "Jobs.Inner:7 delay 100; ", in the order in which each first came.
static struct metric_findings assert_awaits(struct made_trace *made, const char *expected)
{
	struct await_rows all = { 0 };
	MADE_SCAN(scan, made);
	metric_listen(&scan, &(struct metric){ METRIC_AWAIT, .detail = STACK_OF_LINES, .findings = &all.findings },
		      add_sample, &all);
	made_scan_run(&scan);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	for (const struct await_row *row = all.rows; row->frame; row++)
		buffer_printf(&text, "%s:%u %s %.0f; ", trace_frame_function(row->frame)->short_name, row->frame->line,
			      row->label, (double)row->weight / MS);
	assert_string_equal(buffer_string(&text), expected);
	return all.findings;
}

static void time_in_a_method_of_the_app_is_not_its_callers_even_through_a_library(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	start(&made, 1, LIBRARY, 0);
	start(&made, 2, OUTER, 1);
	made.ms = 30;
	resume(&made, 1, 0, SOCKET);
	create(&made, 3, "Task.Delay", INNER);
	start(&made, 4, INNER, 3);
	await(&made, 1, LIBRARY, 4);
	end_work(&made, 1);
	made.ms = 130;
	notify(&made, 3, TIMER);
	resume(&made, 4, 3, NOTIFY);
	return_to(&made, 4, INNER, 1);
	return_to(&made, 1, LIBRARY, 2);
	finish(&made, 2, OUTER);
	end_work(&made, 6);
	open_at(&made, 200);
	assert_awaits(&made, "Jobs.Inner:0 delay 100; Jobs.Outer:0 socket 30; ");
	made_scope(&made, (struct scope_options){ .from_ns = 50 * MS, .to_ns = 70 * MS });
	assert_awaits(&made, "Jobs.Inner:0 delay 20; ");
}

static void a_task_that_a_plain_function_returns_to_a_library_is_that_functions(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	create(&made, 1, "Task.Delay", PLAIN);
	start(&made, 2, LIBRARY, 1);
	create(&made, 3, "Task.Delay", LIBRARY);
	start(&made, 4, LIBRARY, 3);
	made.ms = 40;
	for (uint32_t id = 1; id <= 3; id += 2) {
		notify(&made, id, TIMER);
		resume(&made, id + 1, id, NOTIFY);
		finish(&made, id + 1, LIBRARY);
		end_work(&made, 2);
	}
	open_at(&made, 100);
	assert_awaits(&made, "Jobs.Plain:0 delay 40; ");
}

static void an_await_is_of_its_activity_although_other_work_follows_but_not_by_a_stale_id(void **state)
{
	static const uint8_t job[GUID_SIZE] = { 0x11 }, step[GUID_SIZE] = { 0x11, 0x10 };
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	made.activity_id = job;
	made_event(&made, &(struct event_schema){ "Shop", "JobStart", .id = 1 }, NO_STACK);
	made.activity_id = step;
	made_sample(&made, STACK(PLAIN));
	made.activity_id = job;
	start(&made, 1, INNER, 0);
	made.activity_id = NULL;
	made_sample(&made, STACK(PLAIN));
	made.activity_id = job;
	buffer_u64(&made.payload, 5);
	made_event(&made, &(struct event_schema){ PROVIDER_FRAMEWORK, "ThreadPoolDequeueWork", .id = 31 }, STACK(POOL));
	start(&made, 2, OUTER, 0);
	made.ms = 50;
	wake_reader(&made, 1);
	made_event(&made, &(struct event_schema){ "Shop", "JobStop", .id = 2 }, NO_STACK);
	finish(&made, 1, INNER);
	end_work(&made, 1);
	open_at(&made, 100);
	made_scope(&made, (struct scope_options){ .activity = "Job" });
	assert_awaits(&made, "Jobs.Inner:0 channel 50; ");
}

static void declare(struct made_trace *made, uint32_t line, bool is_task, const char *callee)
{
	await_site_put(&made->payload,
		       &(struct await_site){ "App.Jobs+<Inner>d__2", line, "Jobs.cs", line, is_task, callee });
	made_event(made, &own_await_site, NO_STACK);
}

static void a_consumer_counts_from_the_start_to_the_end_at_the_one_line_that_fits(void **state)
{
	for (int reads = 1; reads <= 2; reads++) {
		CLEANUP(made_trace_free) struct made_trace made = begin_trace();
		declare(&made, 5, true, "System.Threading.Tasks.Task.Delay");
		for (int i = 0; i < reads; i++)
			declare(&made, 7 + i, false, "System.Threading.Channels.ChannelReader`1.ReadAsync");
		made.ms = 60;
		wake_reader(&made, 1);
		made_sample(&made, STACK(PLAIN, INNER, BOX));
		made.ms = 70;
		end_work(&made, 1);
		made.ms = 80;
		wake_reader(&made, 1);
		end_work(&made, 1);
		open_at(&made, 100);
		struct metric_findings findings =
			assert_awaits(&made, reads == 1 ? "Jobs.Inner:7 channel 90; " : "Jobs.Inner:0 channel 90; ");
		assert_int_equal(findings.earlier_weight, 60 * MS);
		assert_int_equal(findings.open_weight, 20 * MS);
	}
}

static void an_await_whose_end_may_be_lost_is_not_taken_for_open(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	start(&made, 1, OUTER, 0);
	made.ms = 10;
	buffer_u64(&made.payload, 3);
	text_to_utf16z(&made.payload, source_name(SOURCE_STREAM));
	text_to_utf16z(&made.payload, loss_place_name(LOST_IN_RUNTIME));
	made_event(&made, &own_lost, NO_STACK);
	made.ms = 20;
	wake_reader(&made, 50);
	finish(&made, 50, INNER);
	end_work(&made, 1);
	start(&made, 51, INNER, 0);
	open_at(&made, 100);
	assert_awaits(&made, "Jobs.Inner:0 channel 0; Jobs.Inner:0 unknown 80; ");
}

// A delay begins every 10 ms, and the recording runs for 300 ms in every 1,500.
static void assert_total_of_flood(uint32_t delay_ms)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	for (uint32_t ms = 0, id = 1; ms < 30300; ms += 10, id += 2) {
		if (ms && (ms % 1500 == 0 || ms % 1500 == 300))
			set_paused(&made, ms, ms % 1500);
		made.ms = ms;
		if (ms % 1500 >= 300)
			continue;
		create(&made, id, "Task.Delay", INNER);
		start(&made, id + 1, INNER, id);
		if (ms < delay_ms)
			continue;
		uint32_t old_id = id - delay_ms / 5;
		notify(&made, old_id, TIMER);
		resume(&made, old_id + 1, old_id, NOTIFY);
		finish(&made, old_id + 1, INNER);
		end_work(&made, 2);
	}
	set_paused(&made, 30300, true);
	open_at(&made, 30300);
	made_scope(&made, (struct scope_options){ .from_ns = 10000 * MS, .to_ns = 19000 * MS });
	struct await_rows all = { 0 };
	MADE_SCAN(scan, &made);
	metric_listen(&scan, &(struct metric){ .kind = METRIC_AWAIT }, add_sample, &all);
	made_scan_run(&scan);
	assert_in_range(all.rows[0].weight / MS, delay_ms * 900 * 98 / 100, delay_ms * 900 * 102 / 100);
	assert_null(all.rows[1].frame);
}

static void awaits_keep_their_total_whether_or_not_they_outlast_a_window(void **state)
{
	assert_total_of_flood(50);
	assert_total_of_flood(1400);
	assert_total_of_flood(2000);
}

static void assert_finding(struct made_trace *made, const char *summary_start)
{
	CLEANUP(question_free) struct question question = question_create(analysis_find("diagnose"));
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	const struct result_value *findings = result_get(&question.result.root, "findings");
	assert_int_equal(findings->item_count, summary_start != NULL);
	if (summary_start)
		assert_true(text_starts_with(result_get(findings->items[0], "summary")->text, summary_start));
}

// Five methods await a semaphore, and one goes on every 100 ms.
static void work_that_takes_turns_is_a_finding_and_consumers_are_none(void **state)
{
	for (int takes_turns = 0; takes_turns <= 1; takes_turns++) {
		CLEANUP(made_trace_free) struct made_trace made = begin_trace();
		for (uint32_t id = 1; id < 10; id += 2)
			start(&made, id, INNER, id + 1);
		notify(&made, 2, RELEASE);
		end_work(&made, 1);
		for (uint32_t id = 1; id < 10; id += 2) {
			made.ms += 100;
			resume(&made, id, id + 1, POOL);
			made.tid += !takes_turns;
			notify(&made, id + 3, RELEASE);
			end_work(&made, 1);
			made.tid = made.pid;
			finish(&made, id, INNER);
			end_work(&made, 1);
		}
		open_at(&made, 500);
		assert_finding(&made, takes_turns ? "Work queues at the await of a" : NULL);
	}
}

static void awaits_that_pile_up_are_a_finding_and_those_that_began_together_are_none(void **state)
{
	for (uint64_t step_ms = 0; step_ms <= 10; step_ms += 10) {
		CLEANUP(made_trace_free) struct made_trace made = begin_trace();
		for (uint32_t id = 1; id < 100; id += 2, made.ms += step_ms)
			start(&made, id, INNER, id + 1);
		resume(&made, 200, 0, POOL);
		finish(&made, 200, LIBRARY);
		open_at(&made, 500);
		assert_finding(&made, step_ms ? "Work piles up" : NULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_in_a_method_of_the_app_is_not_its_callers_even_through_a_library),
		cmocka_unit_test(a_task_that_a_plain_function_returns_to_a_library_is_that_functions),
		cmocka_unit_test(a_consumer_counts_from_the_start_to_the_end_at_the_one_line_that_fits),
		cmocka_unit_test(an_await_whose_end_may_be_lost_is_not_taken_for_open),
		cmocka_unit_test(awaits_keep_their_total_whether_or_not_they_outlast_a_window),
		cmocka_unit_test(work_that_takes_turns_is_a_finding_and_consumers_are_none),
		cmocka_unit_test(awaits_that_pile_up_are_a_finding_and_those_that_began_together_are_none),
		cmocka_unit_test(an_await_is_of_its_activity_although_other_work_follows_but_not_by_a_stale_id),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
