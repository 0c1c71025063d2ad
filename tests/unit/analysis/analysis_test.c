#include "analysis/analysis.h"
#include "analysis/overview.h"
#include "base/text.h"
#include "events/own_events.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/trace/made_trace.h"

static void build_overview(struct overview *overview, struct made_trace *made)
{
	MADE_SCAN(scan, made);
	overview_listen(overview, &scan);
	made_scan_run(&scan);
	overview_finish(overview);
}

static void suspend(struct made_trace *made, uint32_t reason, uint32_t restarting_tid, uint64_t ms)
{
	buffer_u64(&made->payload, reason);
	buffer_u16(&made->payload, 0);
	made_event(made, RUNTIME_EVENT(RUNTIME_GC_SUSPEND_START, 1), NO_STACK);
	made->ms += ms;
	made->tid = restarting_tid;
	made_event(made, RUNTIME_EVENT(RUNTIME_GC_RESTART_STOP, 1), NO_STACK);
}

static void only_the_collectors_suspensions_are_pauses(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	suspend(&made, SUSPEND_FOR_GC, 11, 3);
	suspend(&made, 0, 11, 100);
	suspend(&made, SUSPEND_FOR_GC_PREPARATION, 11, 4);
	made_trace_open(&made);
	CLEANUP(overview_free) struct overview overview = { 0 };
	build_overview(&overview, &made);
	assert_int_equal(overview.processes[0].gc_pause_ns, 7 * MS);
	assert_int_equal(overview.processes[0].longest_gc_pause_ns, 4 * MS);
}

static void a_pause_that_came_late_keeps_its_length(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made.ms = 5000;
	made_sample(&made, NO_STACK);
	made.ms = 100;
	suspend(&made, SUSPEND_FOR_GC, 10, 3);
	made_trace_open(&made);
	CLEANUP(overview_free) struct overview overview = { 0 };
	build_overview(&overview, &made);
	assert_int_equal(overview.processes[0].gc_pause_ns, 3 * MS);
}

static void the_overview_counts_what_is_missing(void **state)
{
	static const struct field fields[] = { { "Source", FIELD_UTF16Z, 0 }, { "Count", FIELD_U64, 0 } };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_module(&made, 1, MARKER_MODULE, NAMES(MARKER_TRUNCATED, "work"));
	made_sample(&made, STACK(0x9000, 0x9000, 0x1100));
	made_sample(&made, STACK(0x9000, 0x1000));
	for (int i = 0; i < 2; i++) {
		nettrace_writer_add_lost(made.writer, 21);
		text_to_utf16z(&made.payload, "samples");
		buffer_u64(&made.payload, 21);
		made_event(&made, &(struct event_schema){ "RecTrace", "Lost", .fields = fields, .field_count = 2 },
			   NO_STACK);
	}
	made_trace_open(&made);
	CLEANUP(overview_free) struct overview overview = { 0 };
	build_overview(&overview, &made);
	assert_int_equal(overview.stack_count, 2);
	assert_int_equal(overview.truncated_stacks, 1);
	assert_int_equal(overview.frame_count, 4);
	assert_int_equal(overview.named_frames, 1);
	assert_int_equal(overview.modules[0].unnamed_frames, 3);
	assert_int_equal(trace_contents(made.trace)->lost_count, 42);
	assert_int_equal(overview.loss_count, 1);
	assert_int_equal(overview.losses[0].count, 42);
}

static void put_texts(struct made_trace *made, const char *const *texts)
{
	while (*texts)
		text_to_utf16z(&made->payload, *texts++);
}

static void the_overview_has_what_the_recorder_says(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	buffer_u32(&made.payload, 1);
	buffer_u32(&made.payload, 2);
	put_texts(&made, NAMES("/pods/a1b2", "a1b2"));
	made_event(&made, &own_process_info, NO_STACK);
	buffer_u32(&made.payload, 0);
	buffer_u32(&made.payload, 9);
	made_event(&made, &own_process_status, NO_STACK);
	made.ms = 5;
	put_texts(&made, NAMES("oom", "it was killed"));
	made_event(&made, &own_trigger, NO_STACK);
	buffer_u64(&made.payload, 70);
	buffer_u64(&made.payload, 3);
	made_event(&made, &own_stack_counts, NO_STACK);
	put_texts(&made, NAMES("oom fired"));
	made_event(&made, &own_recording_ended, NO_STACK);
	made_trace_open(&made);

	CLEANUP(overview_free) struct overview overview = { 0 };
	build_overview(&overview, &made);
	assert_int_equal(overview.process_count, 1);
	assert_string_equal(overview.processes[0].process->container_id, "a1b2");
	assert_int_equal(overview.processes[0].signal, 9);
	assert_int_equal(overview.trigger_count, 1);
	assert_int_equal(overview.triggers[0].time_ns, 5 * MS);
	assert_string_equal(overview.triggers[0].trigger, "oom");
	assert_string_equal(overview.triggers[0].detail, "it was killed");
	assert_int_equal(overview.unwound_stacks, 70);
	assert_int_equal(overview.approximate_stacks, 3);
	assert_string_equal(overview.end_reason, "oom fired");
}

static void several_questions_share_one_pass(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000");
	made_module(&made, 1, "m", NAMES("work", "main"));
	made_sample(&made, STACK(0x1000, 0x1100));
	nettrace_writer_add_lost(made.writer, 3);
	made_sample(&made, STACK(0x1000, 0x1100));
	made_trace_open(&made);
	struct question questions[] = { question_create(analysis_find("info")),
					question_create(analysis_find("report")),
					question_create(analysis_find("report")) };
	*(const char **)question_parameter(&questions[2], "callers") = "work";
	struct error err;
	assert_int_equal(questions_answer(questions, ARRAY_SIZE(questions), made.trace, &made.scope, &err), 0);

	assert_int_equal(result_get(&questions[0].result.root, "stacks")->number, 2);
	assert_int_equal(questions[0].result.warnings.item_count, 1);
	const struct result_value *weight = result_get(&questions[1].result.root, "weight");
	assert_int_equal(weight->type, RESULT_NANOSECONDS);
	assert_int_equal(weight->number, 2000);
	assert_int_equal(questions[1].result.warnings.item_count, 2);
	assert_string_equal(result_get(result_get(&questions[2].result.root, "callee"), "function")->text, "work");
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++)
		question_free(&questions[i]);
}

static void a_question_whose_events_were_not_recorded_names_the_option(void **state)
{
	static const struct analysis collections = { .needs = NEED_GC, .state_size = 1 };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_sample(&made, NO_STACK);
	made_trace_open(&made);
	CLEANUP(question_free) struct question question = question_create(&collections);
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made.trace, &made.scope, &err), -ENODATA);
	assert_non_null(strstr(err.remedy, "--profile gc"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_collectors_suspensions_are_pauses),
		cmocka_unit_test(a_pause_that_came_late_keeps_its_length),
		cmocka_unit_test(the_overview_counts_what_is_missing),
		cmocka_unit_test(the_overview_has_what_the_recorder_says),
		cmocka_unit_test(several_questions_share_one_pass),
		cmocka_unit_test(a_question_whose_events_were_not_recorded_names_the_option),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
