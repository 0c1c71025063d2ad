#include "base/text.h"
#include "events/gap_event.h"
#include "events/own_events.h"
#include "events/source.h"
#include "events/task_events.h"
#include "tests/unit/trace/made_trace.h"
#include "trace/metric.h"
#include "trace/stack_path.h"

#define TASKS "System.Threading.Tasks."
#define COMPILER "System.Runtime.CompilerServices."
#define FUNCTION_SIZE 0x100

// A stack is written as these words, root first. The app's methods are capitalised.
static const struct {
	const char *word, *name;
} functions[] = {
	{ "Main", "App.Program.Main()" },
	{ "Work", "App.Program.Work()" },
	{ "Lambda", "App.Program+<>c.<Main>b__0_0()" },
	{ "Host", "App.Host+<Run>d__1.MoveNext()" },
	{ "Load", "App.Host+<LoadAsync>d__2.MoveNext()" },
	{ "Save", "App.Host+<SaveAsync>d__3.MoveNext()" },
	{ "Step", "App.Host+<StepAsync>d__4.MoveNext()" },
	{ "pool", "System.Threading.ThreadPoolWorkQueue.Dispatch()" },
	{ "box", COMPILER "AsyncTaskMethodBuilder`1+AsyncStateMachineBox`1[System.__Canon,System.__Canon].MoveNext()" },
	{ "context", "System.Threading.ExecutionContext.RunInternal(class System.Threading.ExecutionContext)" },
	{ "start", COMPILER "AsyncMethodBuilderCore.Start(!!0&)" },
	{ "suspend", COMPILER "AsyncTaskMethodBuilder`1[System.__Canon].GetStateMachineBox(!!0&)" },
	{ "result", COMPILER "AsyncTaskMethodBuilder.SetResult()" },
	{ "fail", COMPILER "AsyncTaskMethodBuilder.SetException(class System.Exception)" },
	{ "dispatch", "System.Runtime.EH.DispatchEx()" },
	{ "continue", TASKS "Task.RunContinuations(class System.Object)" },
	{ "source", TASKS "TaskCompletionSource.SetResult()" },
	{ "yield", TASKS "Sources.ManualResetValueTaskSourceCore`1[System.Boolean].SignalCompletion()" },
	{ "run", TASKS "Task.Run(class System.Action)" },
	{ "schedule", TASKS "Task.ScheduleAndStart(bool)" },
	{ "execute", TASKS "Task.ExecuteWithThreadLocal(class System.Threading.Tasks.Task&)" },
	{ "invoke", TASKS "Task.InnerInvoke()" },
	{ "loop", TASKS "Parallel.ForEachAsync(int32)" },
	{ "worker", TASKS "Parallel+<>c__53`1+<<ForEachAsync>b__53_0>d[System.__Canon].MoveNext()" },
	{ "sleep", "System.Threading.Thread.Sleep(int32)" },
};

static uint64_t address_of(size_t function)
{
	return (*functions[function].word < 'a' ? 0x10000 : 0x20000) + function * FUNCTION_SIZE;
}

static struct made_trace begin_trace(void)
{
	struct made_trace made = made_trace_begin("1");
	const char *const paths[] = { "/app/App.dll", "/dotnet/System.Private.CoreLib.dll" };
	for (uint64_t id = 1; id <= ARRAY_SIZE(paths); id++) {
		universal_put_mapping(&made.payload, id, id << 16, (id + 1) << 16, 0, paths[id - 1], 0);
		made_event(&made, &universal_mapping, NO_STACK);
	}
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		uint64_t start = address_of(i);
		universal_put_symbol(&made.payload, i + 1, start >> 16, start, start + FUNCTION_SIZE,
				     functions[i].name);
		made_event(&made, &universal_symbol, NO_STACK);
	}
	return made;
}

static void put_event(struct made_trace *made, const struct event_schema *schema, const char *words)
{
	uint64_t addresses[64];
	size_t first = ARRAY_SIZE(addresses);
	for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' ')) {
		size_t i = 0;
		while (strlen(functions[i].word) != size || strncmp(functions[i].word, words, size) != 0)
			assert_true(++i < ARRAY_SIZE(functions));
		addresses[--first] = address_of(i) + 1;
	}
	made->ms++;
	made_event(made, schema, addresses + first, ARRAY_SIZE(addresses) - first);
}

static void sample(struct made_trace *made, const char *stack)
{
	buffer_varint(&made->payload, 1);
	put_event(made, &universal_cpu, stack);
}

static void create(struct made_trace *made, uint32_t id, const char *name, const char *stack)
{
	buffer_u32(&made->payload, id);
	text_to_utf16z(&made->payload, name);
	buffer_u64(&made->payload, 0);
	put_event(made, &(struct event_schema){ PROVIDER_TASKS, "TraceOperationBegin", .id = 14 }, stack);
}

static void finish(struct made_trace *made, uint32_t id)
{
	buffer_u64(&made->payload, id);
	put_event(made, &(struct event_schema){ PROVIDER_TASKS, "TraceOperationEnd", .id = 15 }, "");
}

enum work_kind {
	NOTIFICATION,
	EXECUTION = 2
};

static void begin_work(struct made_trace *made, uint32_t id, enum work_kind kind)
{
	buffer_u32(&made->payload, id);
	buffer_u32(&made->payload, kind);
	put_event(made, &(struct event_schema){ PROVIDER_TASKS, "TraceSynchronousWorkBegin", .id = 17 }, "");
}

static void end_work(struct made_trace *made)
{
	buffer_u32(&made->payload, 0);
	put_event(made, &(struct event_schema){ PROVIDER_TASKS, "TraceSynchronousWorkEnd", .id = 18 }, "");
}

static void sample_in_run(struct made_trace *made, uint32_t id, const char *stack)
{
	begin_work(made, id, EXECUTION);
	sample(made, stack);
	end_work(made);
}

static void queue_item(struct made_trace *made, uint64_t id, const char *stack)
{
	buffer_u64(&made->payload, id);
	put_event(made, &(struct event_schema){ PROVIDER_FRAMEWORK, "ThreadPoolEnqueueWork", .id = 30 }, stack);
}

static void take_item(struct made_trace *made, uint64_t id)
{
	buffer_u64(&made->payload, id);
	put_event(made, &(struct event_schema){ PROVIDER_FRAMEWORK, "ThreadPoolDequeueWork", .id = 31 }, "");
}

// An inferred frame has a star, and the marker of unknown callers is a question mark.
static void note_stack(void *text, const struct trace_sample *sample)
{
	CLEANUP(stack_path_free) struct stack_path path = { 0 };
	stack_path_set(&path, sample->stack);
	for (size_t level = 0; level < path.depth; level++) {
		const struct trace_stack *node = path.nodes[level];
		const char *word =
			strcmp(node->frame->function, MARKER_UNKNOWN_CALLER) == 0 ? "?" : node->frame->function;
		for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
			word = strcmp(functions[i].name, word) == 0 ? functions[i].word : word;
		buffer_printf(text, "%s%s%s", word, node->is_inferred ? "*" : "", level + 1 < path.depth ? " " : "\n");
	}
}

static void assert_stacks(struct made_trace *made, const char *expected)
{
	if (!made->trace)
		made_trace_open(made);
	for (enum stack_detail detail = 0; detail < STACK_DETAIL_COUNT; detail++) {
		CLEANUP(buffer_free) struct buffer text = { 0 };
		MADE_SCAN(scan, made);
		metric_listen(&scan, &(struct metric){ METRIC_CPU, .detail = detail, .starts_at_root = true },
			      note_stack, &text);
		made_scan_run(&scan);
		assert_string_equal(buffer_string(&text), expected);
	}
}

static void a_continuation_takes_the_place_of_the_method_that_finished(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	sample(&made, "pool box context Load result continue box context Host Work");
	sample(&made, "pool box context Step result continue box context Load result continue box context Host Work");
	sample(&made, "pool box context Load Work dispatch Load fail continue box context Host Work");
	sample(&made, "pool box context Load yield box context Host Work");
	sample(&made, "pool box context Load result continue execute context invoke Lambda");
	// The JIT has inlined the runtime's methods.
	sample(&made, "pool context Load continue context Host Work");
	sample(&made, "pool context Load context Host Work");
	assert_stacks(&made, "pool continue box context Host Work\n"
			     "pool continue box context Host Work\n"
			     "pool continue box context Host Work\n"
			     "pool box context Host Work\n"
			     "pool continue execute context invoke Lambda\n"
			     "pool continue context Host Work\n"
			     "pool context Host Work\n");
}

static void a_method_that_has_not_finished_keeps_what_it_calls(void **state)
{
	static const char *const stacks[] = {
		"pool box context Host start Load Work",
		"pool box context Host Load Work",
		"pool box context Host context Lambda Load",
		"pool box context Load result",
		"pool box context Load Work source continue box context Host",
		"pool box context Save start Load source continue box context Host",
		"Main Load source continue box context Host",
	};
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	CLEANUP(buffer_free) struct buffer expected = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		sample(&made, stacks[i]);
		buffer_printf(&expected, "%s\n", stacks[i]);
	}
	assert_stacks(&made, buffer_string(&expected));
}

static void the_names_of_perf_maps_and_of_native_aot_are_known_too(void **state)
{
	assert_int_equal(async_part_of(TASKS "Task::RunContinuations(object)"), ASYNC_CONTINUES);
	assert_int_equal(async_part_of(TASKS "Task.RunContinuations"), ASYNC_CONTINUES);
	assert_int_equal(async_part_of("App.Host+<Run>d__1::MoveNext()"), ASYNC_MACHINE);
	assert_int_equal(async_part_of("App.Host+<Run>d__1.MoveNext"), ASYNC_MACHINE);
	assert_int_equal(async_part_of(COMPILER "AsyncIteratorMethodBuilder.MoveNext(!!0&)"), ASYNC_NONE);
	assert_int_equal(async_part_of("App.Task.RunContinuations()"), ASYNC_NONE);
}

// Load and Save each call Step, and all of them are suspended.
static struct made_trace begin_with_two_steps(void)
{
	struct made_trace made = begin_trace();
	create(&made, 1, "Async: Step", "Main Load Step suspend");
	create(&made, 2, "Async: Load", "Main Load suspend");
	create(&made, 3, "Async: Step", "Main Save Step suspend");
	made.tid++;
	return made;
}

static void each_run_stands_under_the_callers_of_its_own_task(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	sample_in_run(&made, 3, "pool box context Step Work");
	begin_work(&made, 1, EXECUTION);
	sample(&made, "pool box context Step Work");
	finish(&made, 1);
	begin_work(&made, 1, NOTIFICATION);
	begin_work(&made, 2, EXECUTION);
	sample(&made, "pool box context Step result continue box context Load Work");
	create(&made, 4, "Async: Host", "pool box context Step result continue box context Load start Host suspend");
	made.tid++;
	sample_in_run(&made, 4, "pool box context Host");
	sample(&made, "pool");
	assert_stacks(&made, "Main* Save* Step Work\n"
			     "Main* Load* Step Work\n"
			     "Main* Load Work\n"
			     "Main* Load* start* Host\n"
			     "pool\n");
	made_scope(&made, (struct scope_options){ .root = "SaveAsync" });
	assert_stacks(&made, "Save* Step Work\n");
}

static void physical_stacks_are_as_they_were(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	sample_in_run(&made, 2, "pool box context Step result continue box context Load");
	made_trace_open(&made);
	trace_keep_stacks_physical(made.trace);
	assert_stacks(&made, "pool box context Step result continue box context Load\n");
}

static void a_task_that_the_trace_does_not_explain_gets_no_caller(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	sample(&made, "pool box context Step");
	sample_in_run(&made, 99, "pool box context Step");
	// A pooled method has no events.
	sample_in_run(&made, 1, "pool box context Step Work source continue box context Host");
	begin_work(&made, 1, EXECUTION);
	begin_work(&made, 99, EXECUTION);
	sample(&made, "pool box context Step result continue box context Step");
	create(&made, 5, "Async: Load", "pool box context Step result continue box context Step Load suspend");
	sample_in_run(&made, 5, "pool box context Load");
	made.pid++;
	sample_in_run(&made, 1, "");
	assert_stacks(&made, "? Step\n? Step\n? Host\n? Step\n? Step* Load\n");
}

static void a_delegate_stands_under_the_call_that_started_it(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	begin_work(&made, 2, EXECUTION);
	create(&made, 5, "Task: Lambda", "pool box context Load run schedule");
	// One that is run synchronously is not announced.
	sample_in_run(&made, 99, "pool box context Load execute context invoke Lambda");
	end_work(&made);
	begin_work(&made, 5, EXECUTION);
	sample(&made, "pool execute context invoke Lambda Work");
	create(&made, 6, "Async: Step", "pool execute context Lambda Step suspend");
	end_work(&made);
	sample_in_run(&made, 6, "pool box context Step");
	sample_in_run(&made, 99, "Main execute context Lambda");
	assert_stacks(&made, "Main* Load execute context invoke Lambda\n"
			     "Main* Load* run* Lambda Work\n"
			     "Main* Load* run* Lambda* Step\n"
			     "Main execute context Lambda\n");
}

static void the_workers_of_a_loop_stand_side_by_side_under_it(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	queue_item(&made, 70, "Main Load loop");
	queue_item(&made, 71, "Main Save loop");
	made.tid++;
	take_item(&made, 70);
	queue_item(&made, 70, "pool context start worker");
	made.tid++;
	take_item(&made, 70);
	sample(&made, "pool context start worker Lambda");
	create(&made, 1, "Async: worker", "pool context start worker suspend");
	take_item(&made, 71);
	sample(&made, "pool context start worker Lambda");
	take_item(&made, 72);
	sample(&made, "pool context start worker Lambda");
	sample_in_run(&made, 1, "pool box context worker Lambda");
	assert_stacks(&made, "Main* Load* loop* worker Lambda\n"
			     "Main* Save* loop* worker Lambda\n"
			     "pool context start worker Lambda\n"
			     "Main* Load* loop* worker Lambda\n");
}

static void a_first_call_that_the_jit_has_inlined_is_no_resumption(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	create(&made, 5, "Task: Lambda", "Main Host run");
	queue_item(&made, 70, "Main Save loop");
	begin_work(&made, 1, EXECUTION);
	sample_in_run(&made, 5, "pool context Step execute context Step");
	end_work(&made);
	take_item(&made, 70);
	sample(&made, "pool context worker Lambda");
	assert_stacks(&made, "Main* Host* run* Step\n"
			     "Main* Save* loop* worker Lambda\n");
}

static void a_recursion_keeps_each_function_and_does_not_grow(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	create(&made, 1, "Async: Load", "Main Load suspend");
	for (uint32_t id = 1; id <= 5000; id++) {
		begin_work(&made, id, EXECUTION);
		create(&made, id + 1,
		       "Async: ", id % 2 ? "pool box context Load Save suspend" : "pool box context Save Load suspend");
		end_work(&made);
	}
	sample_in_run(&made, 5000, "pool box context Save");
	sample_in_run(&made, 5001, "pool box context Load");
	assert_stacks(&made, "Main* Load* Save\nMain* Load* Save* Load\n");
}

static void set_paused(struct made_trace *made, bool is_paused)
{
	text_to_utf16z(&made->payload, "async");
	buffer_u32(&made->payload, is_paused);
	put_event(made, &own_sampling, "");
}

static void a_run_is_not_trusted_past_a_pause(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	begin_work(&made, 1, EXECUTION);
	sample(&made, "pool box context Step");
	set_paused(&made, true);
	sample(&made, "pool box context Step");
	set_paused(&made, false);
	sample(&made, "pool box context Step");
	sample_in_run(&made, 3, "pool box context Step");
	sample(&made, "pool box context Step");
	assert_stacks(&made, "Main* Load* Step\n? Step\n? Step\nMain* Save* Step\n? Step\n");
	assert_non_null(trace_callers_warning(made.trace, &made.scope));
	made_scope(&made, (struct scope_options){ .to_ns = 5 * MS });
	assert_null(trace_callers_warning(made.trace, &made.scope));
}

static void put_loss(struct made_trace *made, enum source source)
{
	buffer_u64(&made->payload, 2);
	text_to_utf16z(&made->payload, source_name(source));
	text_to_utf16z(&made->payload, "runtime");
	put_event(made, &own_lost, "");
}

static void a_run_is_not_trusted_before_the_report_of_a_loss(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	begin_work(&made, 1, EXECUTION);
	sample(&made, "pool box context Step");
	put_loss(&made, SOURCE_CPU);
	made.ms += 10000;
	sample(&made, "pool box context Step");
	made.ms += 1000;
	put_loss(&made, SOURCE_STREAM);
	sample(&made, "pool box context Step");
	sample_in_run(&made, 3, "pool box context Step");
	assert_stacks(&made, "Main* Load* Step\n? Step\n? Step\nMain* Save* Step\n");
}

static void a_run_is_not_trusted_after_the_last_events_of_a_broken_stream(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	sample_in_run(&made, 3, "pool box context Step");
	begin_work(&made, 1, EXECUTION);
	sample(&made, "pool box context Step");
	gap_event_put(&made.payload,
		      &(struct gap){ GAP_CONNECTION_BROKEN, SOURCE_STREAM, .is_uncounted = true, .pid = made.pid }, 1,
		      0);
	put_event(&made, &own_gap, "");
	assert_stacks(&made, "Main* Save* Step\n? Step\n");
}

static void a_process_that_is_killed_keeps_its_callers_up_to_its_last_run(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	made.ms += 1000;
	sample_in_run(&made, 3, "pool box context Step");
	begin_work(&made, 1, EXECUTION);
	sample(&made, "pool box context Step");
	struct gap gap = { GAP_RUNTIME_DIED, SOURCE_STREAM, .from_ns = 1, .is_uncounted = true, .pid = made.pid };
	gap_event_put(&made.payload, &gap, 1, 0);
	put_event(&made, &own_gap, "");
	assert_stacks(&made, "Main* Save* Step\n? Step\n");
}

static void note_wait(void *marks, const struct trace_sample *wait)
{
	assert_string_equal(wait->stack->caller->caller->frame->short_name, "Host.LoadAsync");
	*(struct wait_marks *)marks = wait->marks;
}

static void a_wait_under_inferred_callers_still_blocks_the_pool(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_with_two_steps();
	begin_work(&made, 1, EXECUTION);
	buffer_varint(&made.payload, 1000);
	put_event(&made, &universal_cswitch, "pool box context Step sleep");
	made_trace_open(&made);
	struct wait_marks marks = { 0 };
	MADE_SCAN(scan, &made);
	struct metric metric;
	struct error err;
	assert_int_equal(metric_find(made.trace, "off-cpu", &metric, &err), 0);
	metric_listen(&scan, &metric, note_wait, &marks);
	made_scan_run(&scan);
	assert_true(marks.on_pool_thread);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_continuation_takes_the_place_of_the_method_that_finished),
		cmocka_unit_test(a_method_that_has_not_finished_keeps_what_it_calls),
		cmocka_unit_test(the_names_of_perf_maps_and_of_native_aot_are_known_too),
		cmocka_unit_test(each_run_stands_under_the_callers_of_its_own_task),
		cmocka_unit_test(physical_stacks_are_as_they_were),
		cmocka_unit_test(a_task_that_the_trace_does_not_explain_gets_no_caller),
		cmocka_unit_test(a_delegate_stands_under_the_call_that_started_it),
		cmocka_unit_test(the_workers_of_a_loop_stand_side_by_side_under_it),
		cmocka_unit_test(a_first_call_that_the_jit_has_inlined_is_no_resumption),
		cmocka_unit_test(a_recursion_keeps_each_function_and_does_not_grow),
		cmocka_unit_test(a_run_is_not_trusted_past_a_pause),
		cmocka_unit_test(a_run_is_not_trusted_before_the_report_of_a_loss),
		cmocka_unit_test(a_run_is_not_trusted_after_the_last_events_of_a_broken_stream),
		cmocka_unit_test(a_wait_under_inferred_callers_still_blocks_the_pool),
		cmocka_unit_test(a_process_that_is_killed_keeps_its_callers_up_to_its_last_run),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
