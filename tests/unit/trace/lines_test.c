// Native lines come from this program's own DWARF, which a symbol source hands out.
#include <fcntl.h>
#include <link.h>

#include "events/line_events.h"
#include "image/elf_file.h"
#include "tests/unit/trace/made_trace.h"
#include "trace/stack_sums.h"
#include "trace/symbol_source.h"

#define BASE UINT64_C(0x7000000000)

// clang-format off
static const int known_line = __LINE__; __attribute__((noinline)) static int known_function(int value) { return value * 3; }
// clang-format on

struct test_source {
	const char *path;
	int requests;
};

static int open_for_any_request(void *context, const struct debug_file_request *request, struct error *err)
{
	struct test_source *source = context;
	source->requests++;
	assert_string_equal(request->name, "libgone.so");
	return open(source->path, O_RDONLY | O_CLOEXEC);
}

static int take_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
	*(uint64_t *)bias = info->dlpi_addr;
	return 1;
}

// Maps this program at BASE under another path, and returns the address of known_function there.
static uint64_t map_self(struct made_trace *made, const char *other_id)
{
	CLEANUP(closep) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	CLEANUP(elf_file_close) struct elf_file self = { 0 };
	struct error err;
	assert_int_equal(elf_file_open(fd, &self, &err), 0);
	universal_put_elf_metadata(&made->payload, 7, other_id ?: self.build_id, 0, 0);
	made_event(made, &universal_mapping_metadata, NO_STACK);
	universal_put_mapping(&made->payload, 1, BASE, 2 * BASE, 0, "/gone/libgone.so", 7);
	made_event(made, &universal_mapping, NO_STACK);
	uint64_t bias;
	dl_iterate_phdr(take_bias, &bias);
	return BASE + (uintptr_t)known_function - bias;
}

static const struct trace_frame *leaf_of(struct made_trace *made, enum stack_detail detail, size_t row)
{
	CLEANUP(stack_sums_free) struct stack_sums sums = { .grouping = GROUP_BY_STACK };
	MADE_SCAN(scan, made);
	metric_listen(&scan, &(struct metric){ METRIC_CPU, .detail = detail }, stack_sums_add, &sums);
	made_scan_run(&scan);
	assert_true(row < sums.count);
	return sums.rows[row].stack->frame;
}

static void a_debug_file_gives_names_and_lines_and_is_asked_for_once(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	uint64_t address = map_self(&made, NULL);
	made_sample(&made, STACK(address, address + 1));
	made_trace_open(&made);
	struct test_source source = { "/proc/self/exe", 0 };
	trace_set_symbol_source(made.trace, (struct symbol_source){ open_for_any_request, .context = &source });

	assert_string_equal(leaf_of(&made, STACK_OF_FUNCTIONS, 0)->text, "libgone.so!known_function");
	const struct trace_frame *frame = leaf_of(&made, STACK_OF_LINES, 0);
	assert_string_equal(path_file_name(frame->file), "lines_test.c");
	assert_int_equal(frame->line, known_line);
	assert_int_equal(source.requests, 1);
	assert_null(trace_take_symbol_warning(made.trace));
}

static void a_debug_file_of_another_build_is_refused_with_one_warning(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_sample(&made, STACK(map_self(&made, "0123456789abcdef")));
	made_trace_open(&made);
	trace_set_symbol_source(made.trace,
				(struct symbol_source){ open_for_any_request,
							.context = &(struct test_source){ "/proc/self/exe", 0 } });

	const struct trace_frame *frame = leaf_of(&made, STACK_OF_LINES, 0);
	assert_false(frame->named);
	assert_int_equal(frame->line, 0);
	assert_non_null(strstr(trace_take_symbol_warning(made.trace), "of another build"));
	assert_null(trace_take_symbol_warning(made.trace));
}

static void the_start_that_the_first_release_wrote_for_a_function_gets_no_line(void **state)
{
	struct event_schema first_cpu = universal_cpu;
	first_cpu.field_count = 1;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	uint64_t address = map_self(&made, NULL);
	universal_put_symbol(&made.payload, 1, 1, address, address + 2, "known_function");
	made_event(&made, &universal_symbol, NO_STACK);
	for (int offset = 0; offset < 2; offset++) {
		buffer_varint(&made.payload, 1);
		made_event(&made, &first_cpu, STACK(address + offset));
	}
	made_trace_open(&made);
	trace_set_symbol_source(made.trace,
				(struct symbol_source){ open_for_any_request,
							.context = &(struct test_source){ "/proc/self/exe", 0 } });

	assert_int_equal(leaf_of(&made, STACK_OF_LINES, 0)->line, 0);
	assert_int_equal(leaf_of(&made, STACK_OF_LINES, 1)->line, known_line);
}

static void samples_of_one_stack_get_the_lines_of_their_own_offsets(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	rundown_put_module(&made.payload, &(struct rundown_module){ 5, "/app/Shop.dll", { 0xab }, 1, "Shop.pdb" });
	made_event(&made, &rundown_module_schema, NO_STACK);
	rundown_put_method(&made.payload,
			   &(struct rundown_method){ 9, 5, 0x1000, 0x100, 0, 0, "Cart", "Add", "void  ()" });
	made_event(&made, &rundown_method_schema, NO_STACK);
	struct line_run runs[] = { { 0, 0, 87, 0, 0, 0 }, { 0x20, 6, 88, 0, 3, 0 } };
	CLEANUP(buffer_free) struct buffer packed = { 0 };
	line_map_put(&packed, &(struct line_map){ runs, 2, 2, (char *[]){ "C:\\src\\Cart.cs" }, 1 });
	method_lines_put(&made.payload, 0x1000, 0x06000012, cursor_over(packed.data, packed.size));
	made_event(&made, &own_method_lines, NO_STACK);
	for (int offset = 0x1f; offset <= 0x20; offset++) {
		buffer_varint(&made.payload, 1);
		buffer_varint(&made.payload, offset);
		made_event(&made, &universal_cpu, STACK(0x1000));
	}
	made_trace_open(&made);

	assert_int_equal(leaf_of(&made, STACK_OF_LINES, 0)->line, 87);
	assert_int_equal(leaf_of(&made, STACK_OF_LINES, 1)->line, 88);
	assert_int_equal(leaf_of(&made, STACK_OF_LINES, 1)->extra_lines, 3);
	assert_string_equal(path_file_name(leaf_of(&made, STACK_OF_LINES, 1)->file), "Cart.cs");
}

static void the_first_release_wrote_a_map_before_its_method(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	rundown_put_module(&made.payload, &(struct rundown_module){ 5, "/gone/Shop.dll", { 0xab }, 1, "Shop.pdb" });
	made_event(&made, &rundown_module_schema, NO_STACK);
	rundown_put_il_map(&made.payload, 9, (const uint8_t *)(const uint32_t[]){ 0, 6, 0, 0x20 }, 2);
	made_event(&made, &rundown_il_map_schema, NO_STACK);
	rundown_put_method(&made.payload,
			   &(struct rundown_method){ 9, 5, 0x1000, 0x100, 0x06000012, 0, "Cart", "Add", "void  ()" });
	made_event(&made, &rundown_method_schema, NO_STACK);
	made_sample(&made, STACK(0x1020));
	made_trace_open(&made);

	assert_int_equal(leaf_of(&made, STACK_OF_LINES, 0)->line, 0);
	size_t count;
	CLEANUP(freep) struct module_lines *modules = trace_list_module_lines(made.trace, &count);
	assert_int_equal(count, 1);
	assert_string_equal(modules[0].detail, "Shop.pdb is not at hand; --symbols can give it");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_debug_file_gives_names_and_lines_and_is_asked_for_once),
		cmocka_unit_test(a_debug_file_of_another_build_is_refused_with_one_warning),
		cmocka_unit_test(the_start_that_the_first_release_wrote_for_a_function_gets_no_line),
		cmocka_unit_test(samples_of_one_stack_get_the_lines_of_their_own_offsets),
		cmocka_unit_test(the_first_release_wrote_a_map_before_its_method),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
