#include <inttypes.h>

#include "base/text.h"
#include "events/own_events.h"
#include "nettrace-format/runtime_events.h"
#include "report/callers.h"
#include "report/overview.h"
#include "report/time_order.h"
#include "tests/unit/report/made_trace.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define RUNTIME_EVENT(event_id, event_version) \
	(&(struct event_schema){ PROVIDER_RUNTIME, "", .id = (event_id), .version = (event_version) })

static int describe_sample(void *out, const struct view_sample *sample)
{
	buffer_printf(out, "%s %" PRIu64, sample->thread->process->name, sample->weight);
	if (sample->label)
		buffer_printf(out, " %s", sample->label);
	for (const struct view_stack *node = sample->stack; node; node = node->caller)
		buffer_printf(out, " %s", node->frame->text);
	buffer_u8(out, ';');
	return 0;
}

static void assert_samples(struct made_trace *made, const char *metric_name, const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct metric metric;
	struct error err;
	assert_int_equal(metric_find(made->view, metric_name, &metric, &err), 0);
	assert_int_equal(metric_scan(made->view, &metric, describe_sample, &out, &err), 0);
	assert_string_equal(buffer_string(&out), expected);
}

static void start_process(struct made_trace *made, const char *path)
{
	universal_put_process(&made->payload, made->pid, path);
	made_event(made, &universal_process_create, NO_STACK);
}

static void exec_gives_one_address_two_names_although_they_come_last(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("250000");
	start_process(&made, "/bin/sh");
	made_sample(&made, STACK(0x10ff, 0x1100, 0x2000));
	made_module(&made, 1, "/bin/sh", NAMES("parse"));
	start_process(&made, "/bin/ls");
	made_sample(&made, STACK(0x10ff, 0x1100, 0x2000));
	made_module(&made, 2, "/bin/ls", NAMES("list"));
	made_trace_open(&made);
	assert_samples(&made, "cpu", "sh 250000 sh!parse sh!? ?!?;ls 250000 ls!list ls!? ?!?;");
	struct error err;
	assert_int_equal(trace_view_set_filter(made.view, &(struct view_filter){ .process = "ls" }, &err), 0);
	assert_samples(&made, "cpu", "ls 250000 ls!list ls!? ?!?;");
}

static void put_method(struct made_trace *made, uint32_t event_id, const char *name)
{
	rundown_put_method(
		&made->payload,
		&(struct rundown_method){
			.start = 0x1000, .size = 0x100, .type = "T", .name = name, .signature = "void  (int32)" });
	made_event(made, RUNTIME_EVENT(event_id, 1), NO_STACK);
}

static void a_reused_address_is_named_by_the_time_of_each_sample(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_sample(&made, STACK(0x1000));
	made.ms++;
	put_method(&made, RUNTIME_METHOD_UNLOAD, "Old");
	made.ms++;
	put_method(&made, RUNTIME_METHOD_LOAD, "New");
	made_sample(&made, STACK(0x1000));
	made_trace_open(&made);
	assert_samples(&made, "cpu", " 1 ?!T.Old(int32); 1 ?!T.New(int32);");
}

static void perf_map_lines_become_assembly_and_method(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_module(&made, 1, "/memfd:doublemapper (deleted)",
		    NAMES("class [Lib]Item[] [App] Shop.Cart::Add(int32[])[Tier1]", "stub X", "] ::)",
			  "stub<3> Prestub<void [App] P::Main()>"));
	made_sample(&made, STACK(0x1000, 0x1100, 0x1200, 0x1300));
	made_trace_open(&made);
	assert_samples(&made, "cpu",
		       " 1 App!Shop.Cart::Add(int32[]) [jit]!stub X [jit]!] ::) "
		       "[jit]!stub<3> Prestub<void [App] P::Main()>;");
}

static void sampler_events_beside_cpu_samples_do_not_count(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("7");
	made_sample(&made, NO_STACK);
	buffer_u32(&made.payload, 2);
	made_event(&made, &(struct event_schema){ PROVIDER_SAMPLER, .name = "" }, STACK(0x1000));
	made_trace_open(&made);
	assert_samples(&made, "cpu", " 7;");
	assert_samples(&made, "thread/sample", " 1 ?!?;");
}

static void a_wait_has_its_kind_and_is_clipped_to_the_times(void **state)
{
	static const struct field kind[] = { { "Kind", FIELD_UTF16Z, 0 } };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made.ms = 100;
	text_to_utf16z(&made.payload, "disk");
	made_event(&made, &(struct event_schema){ "RecTrace", "Wait", .fields = kind, .field_count = 1 }, NO_STACK);
	buffer_varint(&made.payload, 90 * MS);
	made_event(&made, &universal_cswitch, NO_STACK);
	made.ms = 200;
	buffer_varint(&made.payload, 5 * MS);
	made_event(&made, &universal_cswitch, NO_STACK);
	made_trace_open(&made);
	assert_samples(&made, "off-cpu", " 90000000 disk; 5000000;");
	struct error err;
	struct view_filter filter = { .from_ns = 20 * MS, .to_ns = 50 * MS };
	assert_int_equal(trace_view_set_filter(made.view, &filter, &err), 0);
	assert_samples(&made, "off-cpu", " 30000000 disk;");
}

static void recursion_counts_once_and_for_its_outermost_caller(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_module(&made, 1, "m", NAMES("walk", "load", "save", "sidewalk"));
	made_sample(&made, STACK(0x1000, 0x1000, 0x1000, 0x1100));
	made_sample(&made, STACK(0x1000, 0x1200));
	made_sample(&made, STACK(0x1300, 0x1000, 0x1200));
	made_trace_open(&made);
	CLEANUP(profile_free) struct profile profile = { 0 };
	CLEANUP(callers_free) struct callers callers = { 0 };
	struct error err;
	assert_int_equal(profile_build(&profile, made.view, &(struct metric){ METRIC_CPU, .name = "cpu" }, &err), 0);
	assert_int_equal(callers_find(&callers, &profile, "walk", 0, &err), 0);
	assert_int_equal(callers.other_matches, 0);
	assert_int_equal(callers.function->self.weight, 2);
	assert_int_equal(callers.function->total.weight, 3);
	assert_int_equal(callers.row_count, 2);
	assert_string_equal(callers.rows[0].frame->function, "save");
	assert_int_equal(callers.rows[0].amount.weight, 2);
	assert_string_equal(callers.rows[1].frame->function, "load");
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
	struct error err;
	assert_int_equal(overview_build(&overview, made.view, &err), 0);
	assert_int_equal(overview.processes[0].gc_pause_ns, 7 * MS);
	assert_int_equal(overview.processes[0].longest_gc_pause_ns, 4 * MS);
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
	struct error err;
	assert_int_equal(overview_build(&overview, made.view, &err), 0);
	assert_int_equal(overview.stack_count, 2);
	assert_int_equal(overview.truncated_stacks, 1);
	assert_int_equal(overview.frame_count, 4);
	assert_int_equal(overview.named_frames, 1);
	assert_int_equal(overview.modules[0].unnamed_frames, 3);
	assert_int_equal(trace_view_contents(made.view)->lost_count, 42);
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
	struct error err;
	assert_int_equal(overview_build(&overview, made.view, &err), 0);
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

static void text_is_held_only_until_its_place_is_certain(void **state)
{
	CLEANUP(time_order_free) struct time_order order = { 0 };
	CLEANUP(buffer_free) struct buffer out = { 0 };
	for (const char *digit = "5193"; *digit; digit++) {
		buffer_u8(&order.text, *digit);
		time_order_add(&order, *digit, *digit == '3', &out);
	}
	assert_string_equal(buffer_string(&out), "13");
	time_order_drain(&order, &out);
	assert_string_equal(buffer_string(&out), "1359");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exec_gives_one_address_two_names_although_they_come_last),
		cmocka_unit_test(a_reused_address_is_named_by_the_time_of_each_sample),
		cmocka_unit_test(perf_map_lines_become_assembly_and_method),
		cmocka_unit_test(sampler_events_beside_cpu_samples_do_not_count),
		cmocka_unit_test(a_wait_has_its_kind_and_is_clipped_to_the_times),
		cmocka_unit_test(recursion_counts_once_and_for_its_outermost_caller),
		cmocka_unit_test(only_the_collectors_suspensions_are_pauses),
		cmocka_unit_test(the_overview_counts_what_is_missing),
		cmocka_unit_test(the_overview_has_what_the_recorder_says),
		cmocka_unit_test(text_is_held_only_until_its_place_is_certain),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
