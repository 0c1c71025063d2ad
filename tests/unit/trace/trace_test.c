#include <inttypes.h>

#include "base/text.h"
#include "events/own_events.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/trace/made_trace.h"
#include "trace/stack_sums.h"
#include "trace/time_order.h"

static void describe_sample(void *out, const struct trace_sample *sample)
{
	buffer_printf(out, "%s %" PRIu64, sample->thread->process->name, sample->weight);
	if (sample->label)
		buffer_printf(out, " %s", sample->label);
	for (const struct trace_stack *node = sample->stack; node; node = node->caller)
		buffer_printf(out, " %s", node->frame->text);
	buffer_u8(out, ';');
}

static void assert_samples(struct made_trace *made, const char *metric_name, const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct metric metric;
	struct error err;
	assert_int_equal(metric_find(made->trace, metric_name, &metric, &err), 0);
	MADE_SCAN(scan, made);
	metric_listen(&scan, &metric, describe_sample, &out);
	made_scan_run(&scan);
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
	made_scope(&made, (struct scope_options){ .process = "ls" });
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
	made_scope(&made, (struct scope_options){ .from_ns = 20 * MS, .to_ns = 50 * MS });
	assert_samples(&made, "off-cpu", " 30000000 disk;");
}

static void thread_sample(struct made_trace *made, uint64_t ms, uint32_t tid, uint64_t address)
{
	made->ms = ms;
	made->tid = tid;
	buffer_u32(&made->payload, THREAD_SAMPLE_RUNNING);
	made_event(made, &thread_sample_schema, STACK(address));
}

static void a_runtimes_sample_lasts_until_its_threads_next(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	made_module(&made, 1, "m", NAMES("work", "nap"));
	thread_sample(&made, 10, 10, 0x1000);
	thread_sample(&made, 12, 11, 0x1100);
	thread_sample(&made, 17, 10, 0x1100);
	thread_sample(&made, 19, 10, 0x1000);
	made_trace_open(&made);
	assert_samples(&made, "cpu", " 7000000 m!work; 2000000 m!nap; 0 m!work; 0 m!nap;");
	made_scope(&made, (struct scope_options){ .from_ns = 11 * MS, .to_ns = 15 * MS });
	assert_samples(&made, "cpu", " 4000000 m!work; 0 m!nap;");
}

static void assert_program(const char *command_line, const char *name, const char *arguments, const char *found_by)
{
	static const struct field field[] = { { "CommandLine", FIELD_UTF16Z, 0 } };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	text_to_utf16z(&made.payload, command_line);
	made_event(&made,
		   &(struct event_schema){ "Microsoft-DotNETCore-EventPipe", "ProcessInfo", .fields = field,
					   .field_count = 1 },
		   NO_STACK);
	made_trace_open(&made);
	assert_string_equal(trace_contents(made.trace)->processes[0]->name, name);
	assert_string_equal(trace_contents(made.trace)->processes[0]->arguments, arguments);
	made_scope(&made, (struct scope_options){ .process = found_by });
}

static void a_programs_name_has_no_quotes_path_or_extension(void **state)
{
	assert_program("\"dotnet\" Shop.dll -x", "Shop", " -x", "dotnet");
	assert_program("/bin/dotnet /my app/My Shop.dll a.dll", "My Shop", " a.dll", "my shop");
	assert_program("/bin/dotnet test Shop.dll", "dotnet", " test Shop.dll", "dotnet");
	assert_program("\"C:\\Program Files\\dotnet\\dotnet.exe\" \"D:\\Shop.dll\"", "Shop", "", "shop");
	assert_program("C:\\My Apps\\Shop.EXE b.exe", "Shop", " b.exe", "shop");
	assert_program("C:\\work\\corerun.exe", "corerun", "", "corerun");
	assert_program("bin/shop a.exe", "shop", " a.exe", "shop");
	assert_program("\"", "", "", "10");
}

static void wait_part(struct made_trace *made, uint64_t end_ms, uint64_t ms, bool is_ongoing)
{
	static const struct field field[] = { { "Ongoing", FIELD_U32, 0 } };
	made->ms = end_ms;
	buffer_u32(&made->payload, is_ongoing);
	made_event(made, &(struct event_schema){ "RecTrace", "Wait", .fields = field, .field_count = 1 }, NO_STACK);
	buffer_varint(&made->payload, ms * MS);
	made_event(made, &universal_cswitch, NO_STACK);
}

static void assert_waits(struct made_trace *made, uint64_t count, uint64_t ms)
{
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_BY_STACK };
	MADE_SCAN(scan, made);
	metric_listen(&scan, &(struct metric){ .kind = METRIC_OFF_CPU }, stack_sums_add, &sums);
	made_scan_run(&scan);
	assert_int_equal(sums.rows[0].sum.samples, count);
	assert_int_equal(sums.rows[0].sum.weight, ms * MS);
}

static void a_waits_parts_are_one_wait_that_outlasts_a_killed_recorder(void **state)
{
	for (int was_killed = 0; was_killed <= 1; was_killed++) {
		CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
		wait_part(&made, 10, 10, true);
		wait_part(&made, 20, 10, true);
		wait_part(&made, 25, 5, false);
		wait_part(&made, 40, 10, true);
		made.ms = 47;
		made.tid++;
		made_event(&made, was_killed ? &universal_cpu : &own_recording_ended, NO_STACK);
		made_trace_open(&made);
		assert_waits(&made, 2, was_killed ? 42 : 35);
		made_scope(&made, (struct scope_options){ .from_ns = 15 * MS, .to_ns = 28 * MS });
		assert_waits(&made, 1, 10);
	}
}

static void sum_cpu_samples(struct made_trace *made, bool by_location, struct stack_sums *sums)
{
	MADE_SCAN(scan, made);
	metric_listen(&scan,
		      &(struct metric){ METRIC_CPU, .detail = by_location ? STACK_OF_LOCATIONS : STACK_OF_FUNCTIONS },
		      stack_sums_add, sums);
	made_scan_run(&scan);
}

static void a_native_location_has_its_address_offset_and_build_id(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	universal_put_elf_metadata(&made.payload, 7, "00ff12", 0x26000, 0x25000);
	made_event(&made, &universal_mapping_metadata, NO_STACK);
	universal_put_mapping(&made.payload, 1, 0x1000, 0x2000, 0x25000, "/lib/libc.so.6", 7);
	made_event(&made, &universal_mapping, NO_STACK);
	universal_put_symbol(&made.payload, 1, 1, 0x1000, 0x1100, "memcpy");
	made_event(&made, &universal_symbol, NO_STACK);
	made_sample(&made, STACK(0x1010));
	made_sample(&made, STACK(0x1020));
	made_sample(&made, STACK(0x1010));
	made_trace_open(&made);

	CLEANUP(stack_sums_free) struct stack_sums functions = { .grouping = GROUP_BY_STACK };
	sum_cpu_samples(&made, false, &functions);
	assert_int_equal(functions.count, 1);
	assert_int_equal(trace_frame_count(made.trace), 1);

	CLEANUP(stack_sums_free) struct stack_sums locations = { .grouping = GROUP_BY_STACK };
	sum_cpu_samples(&made, true, &locations);
	assert_int_equal(locations.count, 2);
	assert_int_equal(locations.rows[0].sum.samples, 2);
	const struct trace_location *location = locations.rows[1].stack->frame->location;
	assert_int_equal(location->address, 0x1020);
	assert_ptr_equal(location->function, functions.rows[0].stack->frame);
	assert_string_equal(location->mapping->path, "/lib/libc.so.6");
	assert_string_equal(location->mapping->build_id, "00ff12");
	assert_int_equal(location->mapping->file_offset, 0x25000);
	assert_int_equal(location->mapping->segment_address, 0x26000);
	assert_int_equal(location->mapping->segment_offset, 0x25000);
}

static void a_managed_location_has_its_token_and_pdb(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_sample(&made, STACK(0x1042));
	rundown_put_module(&made.payload, &(struct rundown_module){ 5, "/app/Shop.dll", { 0xab }, 3, "Shop.pdb" });
	made_event(&made, &rundown_module_schema, NO_STACK);
	rundown_put_method(&made.payload,
			   &(struct rundown_method){ 9, 5, 0x1000, 0x100, 0x06000012, 0, "Cart", "Add", "void  ()" });
	made_event(&made, &rundown_method_schema, NO_STACK);
	made_trace_open(&made);

	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_BY_STACK };
	sum_cpu_samples(&made, true, &sums);
	const struct trace_location *location = sums.rows[0].stack->frame->location;
	assert_string_equal(location->function->text, "Shop!Cart.Add()");
	assert_true(location->function->is_app_code);
	assert_int_equal(location->address - location->method->start, 0x42);
	assert_int_equal(location->method->token, 0x06000012);
	assert_string_equal(location->assembly->pdb_path, "Shop.pdb");
	assert_int_equal(location->assembly->pdb_signature[0], 0xab);
	assert_int_equal(location->assembly->pdb_age, 3);
}

static void moved_code_is_the_kernels_if_it_is_named_as_a_kernel_module(void **state)
{
	static const char *const paths[] = { "bpf", "nf_tables", "/lib/plugin.so", "[jit]", MARKER_MODULE };
	const uint64_t moved = UINT64_C(1) << 56;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	for (uint64_t i = 0; i < ARRAY_SIZE(paths); i++) {
		universal_put_mapping(&made.payload, i + 1, moved + i, moved + i + 1, 0, paths[i], 0);
		made_event(&made, &universal_mapping, NO_STACK);
		made_sample(&made, STACK(moved + i));
	}
	made_trace_open(&made);
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_BY_STACK };
	sum_cpu_samples(&made, false, &sums);
	assert_int_equal(sums.count, ARRAY_SIZE(paths));
	for (size_t i = 0; i < sums.count; i++)
		assert_int_equal(sums.rows[i].stack->frame->kind, i < 2 ? FRAME_KERNEL : FRAME_NATIVE);
}

static void too_many_ordered_rows_are_merged_without_loss(void **state)
{
	const struct trace_thread thread = { 0 };
	const struct trace_stack stacks[2] = { { .index = 0 }, { .index = 1 } };
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_IN_ORDER };
	for (size_t i = 0; i < STACK_SUMS_MAX_ORDERED_ROWS + 10; i++)
		stack_sums_add(&sums,
			       &(struct trace_sample){ .weight = 2, .thread = &thread, .stack = &stacks[i % 2] });
	assert_int_equal(sums.grouping, GROUP_BY_THREAD);
	assert_int_equal(sums.count, 2);
	assert_int_equal(sums.rows[1].sum.weight, STACK_SUMS_MAX_ORDERED_ROWS + 10);
}

static void take_until(struct time_order *order, uint64_t until_ns, struct buffer *out)
{
	for (struct trace_event *event; (event = time_order_take(order, until_ns)); free(event))
		buffer_u8(out, cursor_u8(&event->payload));
}

static void held_events_leave_by_time_and_then_in_the_files_order(void **state)
{
	static const uint64_t times_ns[] = { 5, 1, 9, 3, 1 };
	CLEANUP(time_order_free) struct time_order order = { 0 };
	CLEANUP(buffer_free) struct buffer out = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++) {
		uint8_t letter = 'a' + i;
		const struct nettrace_event raw = { .payload = &letter, .payload_size = 1 };
		time_order_hold(&order, &(struct trace_event){ times_ns[i], i, .raw = &raw });
	}
	take_until(&order, 3, &out);
	assert_string_equal(buffer_string(&out), "bed");
	take_until(&order, UINT64_MAX, &out);
	assert_string_equal(buffer_string(&out), "bedac");
}

static int note_time(void *out, const struct trace_event *event)
{
	buffer_printf(out, "%" PRIu64 " ", event->time_ns / MS);
	return 0;
}

static void a_scan_puts_late_events_in_their_place(void **state)
{
	static const uint64_t times_ms[] = { 10, 100, 200, 50, 55, 300, 150, 20, 400, 350, 500 };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	for (size_t i = 0; i < ARRAY_SIZE(times_ms); i++) {
		made.ms = times_ms[i];
		made_sample(&made, NO_STACK);
	}
	made_trace_open(&made);
	CLEANUP(buffer_free) struct buffer by_time = { 0 };
	CLEANUP(buffer_free) struct buffer as_written = { 0 };
	MADE_SCAN(scan, &made);
	trace_scan_add(&scan, (struct trace_listener){ .visit = note_time, .context = &by_time });
	trace_scan_add(&scan, (struct trace_listener){ note_time, &as_written, .takes_file_order = true });
	made_scan_run(&scan);
	assert_string_equal(buffer_string(&by_time), "10 20 50 55 100 150 200 300 350 400 500 ");
	assert_string_equal(buffer_string(&as_written), "10 100 200 50 55 300 150 20 400 350 500 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exec_gives_one_address_two_names_although_they_come_last),
		cmocka_unit_test(a_reused_address_is_named_by_the_time_of_each_sample),
		cmocka_unit_test(perf_map_lines_become_assembly_and_method),
		cmocka_unit_test(sampler_events_beside_cpu_samples_do_not_count),
		cmocka_unit_test(a_wait_has_its_kind_and_is_clipped_to_the_times),
		cmocka_unit_test(a_runtimes_sample_lasts_until_its_threads_next),
		cmocka_unit_test(a_programs_name_has_no_quotes_path_or_extension),
		cmocka_unit_test(a_waits_parts_are_one_wait_that_outlasts_a_killed_recorder),
		cmocka_unit_test(a_native_location_has_its_address_offset_and_build_id),
		cmocka_unit_test(a_managed_location_has_its_token_and_pdb),
		cmocka_unit_test(moved_code_is_the_kernels_if_it_is_named_as_a_kernel_module),
		cmocka_unit_test(too_many_ordered_rows_are_merged_without_loss),
		cmocka_unit_test(held_events_leave_by_time_and_then_in_the_files_order),
		cmocka_unit_test(a_scan_puts_late_events_in_their_place),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
