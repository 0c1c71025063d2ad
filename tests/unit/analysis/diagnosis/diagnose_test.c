// The rules on CPU and exceptions, on traces whose figures are exact.
#include "analysis/analysis.h"
#include "base/text.h"
#include "nettrace-format/runtime_events.h"
#include "render/result_output.h"
#include "tests/unit/trace/made_trace.h"

#define PERIOD_MS 10

enum {
	SEARCH = 0x10000,
	LIST = 0x11000,
	MIDDLEWARE = 0x12000,
	CONTAINS = 0x13000,
	CONTINUE = 0x14000,
	DISPATCH = 0x15000,
	ENDPOINT = 0x16000,
	COMPILE = 0x17000,
	CRUNCH = 0x18000,
};

static void begin_process(struct made_trace *made, uint32_t pid)
{
	static const char *const functions[][2] = {
		{ "Shop.dll", "Shop.Catalog.Search()" },
		{ "Shop.dll", "Shop.Catalog.List()" },
		{ "Shop.dll", "Shop.Timing.Invoke()" },
		{ "System.Private.CoreLib.dll", "System.Array.IndexOf()" },
		{ "System.Private.CoreLib.dll", "System.Threading.Tasks.Task.RunContinuations()" },
		{ "System.Private.CoreLib.dll", "System.Runtime.EH.DispatchEx()" },
		{ "Microsoft.AspNetCore.Routing.dll", "Microsoft.AspNetCore.Routing.EndpointMiddleware.Invoke()" },
		{ "libclrjit.so", "compileMethod" },
		{ "cruncher", "crunch" },
	};
	made->pid = made->tid = pid;
	for (uint64_t i = 0; i < ARRAY_SIZE(functions); i++) {
		uint64_t id = 100 * pid + i, start = SEARCH + 0x1000 * i;
		universal_put_mapping(&made->payload, id, start, start + 0x1000, 0, functions[i][0], 0);
		made_event(made, &universal_mapping, NO_STACK);
		universal_put_symbol(&made->payload, id, id, start, start + 0x1000, functions[i][1]);
		made_event(made, &universal_symbol, NO_STACK);
	}
}

static struct made_trace begin_trace(void)
{
	struct made_trace made = made_trace_begin("10000000");
	begin_process(&made, 10);
	return made;
}

static void run(struct made_trace *made, uint64_t ms, const uint64_t *stack, size_t depth)
{
	for (; ms; ms -= PERIOD_MS) {
		made->ms += PERIOD_MS;
		made_sample(made, stack, depth);
	}
}

// A wait that ends now. One for a disk has no CPU for its second half.
static void end_wait(struct made_trace *made, uint32_t tid, uint64_t ms, const char *kind, uint32_t other_pid)
{
	static const struct field fields[] = { { "Kind", FIELD_UTF16Z, 0 },
					       { "OtherPid", FIELD_U32, 0 },
					       { "OtherName", FIELD_UTF16Z, 0 },
					       { "RunnableNs", FIELD_U64, 0 } };
	made->tid = tid;
	text_to_utf16z(&made->payload, kind);
	buffer_u32(&made->payload, other_pid);
	text_to_utf16z(&made->payload, other_pid ? "cruncher" : "");
	buffer_u64(&made->payload, strcmp(kind, "disk") == 0 ? ms * MS / 2 : 0);
	made_event(made, &(struct event_schema){ "RecTrace", "Wait", .fields = fields, .field_count = 4 }, NO_STACK);
	buffer_varint(&made->payload, ms * MS);
	made_event(made, &universal_cswitch, STACK(LIST));
	made->tid = made->pid;
}

static void throw(struct made_trace * made, unsigned count, uint64_t address)
{
	while (count--) {
		text_to_utf16z(&made->payload, "System.FormatException");
		text_to_utf16z(&made->payload, "");
		made_event(made, RUNTIME_EVENT(RUNTIME_EXCEPTION_START, 1), STACK(CONTAINS, address));
	}
}

// `expected` has a line for each finding, and the text holds `words`.
static void assert_diagnosis(struct made_trace *made, const char *expected, const char *words)
{
	if (!made->trace)
		made_trace_open(made);
	CLEANUP(question_free) struct question question = question_create(analysis_find("diagnose"));
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct result_value *findings = result_get(&question.result.root, "findings");
	for (size_t i = 0; i < findings->item_count; i++) {
		const struct result_value *row = findings->items[i];
		buffer_printf(&text, "%s %s %u %u ms %s\n", result_get(row, "kind")->text,
			      result_get(row, "severity")->text, (unsigned)result_get(row, "pid")->number,
			      (unsigned)(result_get(row, "lostMs")->number / MS),
			      result_get(row, "function")->text ?: "-");
	}
	assert_string_equal(buffer_string(&text), expected);
	result_write_text(&question.result, &text);
	if (!strstr(buffer_string(&text), words))
		fail_msg("no '%s' in:\n%s", words, buffer_string(&text));
}

static void a_function_is_charged_with_the_framework_code_that_it_calls(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	run(&made, 700, STACK(CONTAINS, SEARCH, MIDDLEWARE));
	run(&made, 300, STACK(LIST, MIDDLEWARE));
	assert_diagnosis(&made, "cpu high 10 700 ms Shop.Catalog.Search()\ncpu low 10 300 ms Shop.Catalog.List()\n",
			 "takes 70.0 % of the process's CPU time");
	made_scope(&made, (struct scope_options){ .from_ns = 705 * MS });
	assert_diagnosis(&made, "cpu high 10 300 ms Shop.Catalog.List()\n", "--lines --time 0.705,\n");
}

static void middleware_continuations_and_the_jit_are_not_charged_to_the_app(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	run(&made, 1000, STACK(CONTAINS, ENDPOINT, MIDDLEWARE));
	run(&made, 1000, STACK(CONTAINS, CONTINUE, SEARCH));
	run(&made, 1000, STACK(COMPILE, LIST));
	assert_diagnosis(&made, "", "Nothing found.\nChecked: cpu");
}

// Four CPUs are busy for a second. A stack without a function of the app stands for the framework.
static void run_on_four(struct made_trace *made, const uint64_t addresses[4])
{
	while (made->ms < 1000) {
		made->ms += PERIOD_MS;
		for (int i = 0; i < 4; i++)
			made_sample(made, STACK(addresses[i]));
	}
}

static void one_hot_function_does_not_hide_another_but_a_flat_profile_is_low(void **state)
{
	CLEANUP(made_trace_free) struct made_trace two = begin_trace();
	run_on_four(&two, (uint64_t[]){ LIST, SEARCH, SEARCH, SEARCH });
	assert_diagnosis(&two, "cpu high 10 3000 ms Shop.Catalog.Search()\ncpu high 10 1000 ms Shop.Catalog.List()\n",
			 "2. cpu");
	CLEANUP(made_trace_free) struct made_trace flat = begin_trace();
	run_on_four(&flat, (uint64_t[]){ LIST, CONTAINS, ENDPOINT, CONTINUE });
	assert_diagnosis(&flat, "cpu low 10 1000 ms Shop.Catalog.List()\n", "Nothing of high severity");
}

static void the_hottest_function_of_a_quiet_process_is_low(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	made.ms = 700;
	run(&made, 300, STACK(SEARCH));
	assert_diagnosis(&made, "cpu low 10 300 ms Shop.Catalog.Search()\n", "Nothing of high severity found.");
}

static void a_native_program_is_low_beside_a_service_and_high_alone(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	run(&made, 400, STACK(SEARCH));
	begin_process(&made, 20);
	run(&made, 600, STACK(CRUNCH));
	assert_diagnosis(&made, "cpu high 10 400 ms Shop.Catalog.Search()\ncpu low 20 600 ms crunch\n",
			 "--lines --process 20\n");
	made_scope(&made, (struct scope_options){ .process = "20" });
	assert_diagnosis(&made, "cpu high 20 600 ms crunch\n", "--lines --process 20\n");
}

static void threads_that_a_quota_stops_together_are_one_stop(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	for (int period = 0; period < 10; period++) {
		run(&made, 10, STACK(LIST));
		made.ms += 90;
		end_wait(&made, 11, 40, "throttled", 0);
		end_wait(&made, 12, 80, "throttled", 0);
	}
	assert_diagnosis(&made, "cpu-throttled high 10 1200 ms Shop.Catalog.List()\n",
			 "stopped 10 times, for up to 80");
	assert_diagnosis(&made, "cpu-throttled high 10 1200 ms Shop.Catalog.List()\n", "for 80.0 % of 1.00 s");
}

// Of each 100 ms, its own threads run for own_ms. Two more wait all that time, one behind each of the others.
static void compete(struct made_trace *made, uint64_t own_ms)
{
	for (int round = 0; round < 10; round++) {
		run(made, own_ms, STACK(CONTAINS, CONTINUE, LIST));
		made->ms += 100 - own_ms;
		end_wait(made, 11, 100, "preempted", 10);
		end_wait(made, 12, 100, "preempted", 77);
	}
}

static void starvation_is_the_part_of_a_wait_in_which_others_ran(void **state)
{
	CLEANUP(made_trace_free) struct made_trace starved = begin_trace();
	compete(&starved, 20);
	assert_diagnosis(&starved, "cpu-starved high 10 1600 ms -\n", "lost the CPU to cruncher (pid 77, 100.0 %)");
	CLEANUP(made_trace_free) struct made_trace beside_its_client = begin_trace();
	compete(&beside_its_client, 50);
	assert_diagnosis(&beside_its_client, "cpu-starved low 10 1000 ms -\n", "Other programs took 50.0 %");
	CLEANUP(made_trace_free) struct made_trace saturated = begin_trace();
	compete(&saturated, 90);
	assert_diagnosis(&saturated, "", "Checked: cpu, cpu-throttled, cpu-starved");
}

static void a_storm_of_exceptions_costs_the_cpu_time_of_throwing(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	throw(&made, 750, SEARCH);
	throw(&made, 250, LIST);
	run(&made, 600, STACK(CONTAINS, DISPATCH, CONTAINS, SEARCH));
	run(&made, 400, STACK(CONTAINS));
	assert_diagnosis(&made, "exceptions high 10 600 ms Shop.Catalog.Search()\n",
			 "1,000 exceptions a second, and 75.0 % of them are System.FormatException");
}

static void a_few_exceptions_are_low_or_nothing(void **state)
{
	CLEANUP(made_trace_free) struct made_trace some = begin_trace();
	throw(&some, 100, SEARCH);
	run(&some, 20, STACK(DISPATCH, SEARCH));
	run(&some, 980, STACK(CONTAINS));
	assert_diagnosis(&some, "exceptions low 10 20 ms Shop.Catalog.Search()\n", "took 2.0 % of its CPU time");
	CLEANUP(made_trace_free) struct made_trace few = begin_trace();
	throw(&few, 3, SEARCH);
	run(&few, 1000, STACK(CONTAINS));
	assert_diagnosis(&few, "", "Checked: cpu, exceptions");
}

static void a_trace_without_events_is_not_checked(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	assert_diagnosis(&made, "", "Nothing could be checked.\nNot checked:\n");
}

static void starvation_has_no_place(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	for (int round = 0; round < 10; round++) {
		run(&made, 10, STACK(SEARCH));
		made.ms += 90;
		end_wait(&made, 11, 80, "preempted", 77);
	}
	assert_diagnosis(&made, "cpu-starved high 10 800 ms -\n", "to use.\n   Evidence:");
}

static void waits_for_a_cpu_after_each_write_are_a_symptom_of_the_disk(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	for (int round = 0; round < 10; round++) {
		run(&made, 10, STACK(CONTAINS));
		made.ms += 90;
		end_wait(&made, 11, 80, "disk", 0);
		end_wait(&made, 12, 80, "disk", 0);
	}
	assert_diagnosis(&made, "disk high 10 800 ms Shop.Catalog.List()\ncpu-starved high 10 800 ms -\n",
			 "a symptom of 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_is_charged_with_the_framework_code_that_it_calls),
		cmocka_unit_test(middleware_continuations_and_the_jit_are_not_charged_to_the_app),
		cmocka_unit_test(one_hot_function_does_not_hide_another_but_a_flat_profile_is_low),
		cmocka_unit_test(the_hottest_function_of_a_quiet_process_is_low),
		cmocka_unit_test(a_native_program_is_low_beside_a_service_and_high_alone),
		cmocka_unit_test(threads_that_a_quota_stops_together_are_one_stop),
		cmocka_unit_test(starvation_is_the_part_of_a_wait_in_which_others_ran),
		cmocka_unit_test(a_storm_of_exceptions_costs_the_cpu_time_of_throwing),
		cmocka_unit_test(a_few_exceptions_are_low_or_nothing),
		cmocka_unit_test(a_trace_without_events_is_not_checked),
		cmocka_unit_test(starvation_has_no_place),
		cmocka_unit_test(waits_for_a_cpu_after_each_write_are_a_symptom_of_the_disk),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
