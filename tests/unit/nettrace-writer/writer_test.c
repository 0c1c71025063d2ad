#include "nettrace-writer/writer.h"

#include "base/cursor.h"
#include "nettrace-format/format.h"
#include "nettrace-writer/universal.h"
#include "tests/unit/unit.h"

#define FILE_HEADER_SIZE 20

// A writer that has already given its header.
static int set_up(void **state)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	*state = nettrace_writer_create(&(struct nettrace_header){ .start_ns = 100 });
	nettrace_writer_take(*state, &out);
	assert_memory_equal(out.data, "Nettrace\0\0\0\0\6\0\0\0\0\0\0\0", FILE_HEADER_SIZE);
	return 0;
}

static int tear_down(void **state)
{
	nettrace_writer_destroy(*state);
	return 0;
}

// A digit for the kind of each block that is pending.
static void assert_block_kinds(struct nettrace_writer *writer, const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	CLEANUP(buffer_free) struct buffer kinds = { 0 };
	nettrace_writer_take(writer, &out);
	for (struct cursor c = cursor_over(out.data, out.size); c.left;) {
		uint32_t word = cursor_u32(&c);
		cursor_skip(&c, word & BLOCK_MAX_SIZE);
		assert_false(c.overrun);
		if (word >> BLOCK_KIND_SHIFT != BLOCK_CHECKSUM)
			buffer_u8(&kinds, '0' + (word >> BLOCK_KIND_SHIFT));
	}
	assert_string_equal(buffer_string(&kinds), expected);
}

static void definitions_precede_rows_and_no_block_is_empty(void **state)
{
	const uint64_t address = 1;
	const uint8_t activity[GUID_SIZE] = { 1 };
	struct nettrace_row row = { .activity_id = activity };
	row.stack_id = nettrace_writer_add_stack(*state, &address, 1);
	row.thread_id = nettrace_writer_add_thread(*state, 1, 1, NULL);
	row.metadata_id = nettrace_writer_add_metadata(*state, &universal_cpu);
	nettrace_writer_add_row(*state, &row);
	assert_block_kinds(*state, "36582");
	assert_block_kinds(*state, "");
	nettrace_writer_add_row(*state, &row);
	assert_block_kinds(*state, "2");
	nettrace_writer_begin_epoch(*state);
	nettrace_writer_add_row(*state, &row);
	assert_block_kinds(*state, "4682");
}

static void rows_hold_only_changes_and_a_late_one_tells_its_time_in_a_label(void **state)
{
	struct nettrace_row row = {
		.time_ns = 100, .metadata_id = 1, .thread_id = 2, .payload = "x", .payload_size = 1
	};
	nettrace_writer_add_row(*state, &row);
	row.time_ns = 103;
	nettrace_writer_add_row(*state, &row);
	nettrace_writer_add_lost(*state, 5);
	row.time_ns = 101;
	nettrace_writer_add_row(*state, &row);

	const uint8_t label[] = { LABEL_NUMBER | LABEL_LAST, 4, 'L', 'a', 't', 'e', 2 * 2 };
	const uint8_t expected[] = { 0xc5, 1, 2, 100, 1, 'x', 0x40, 3, 'x', 0x52, 5, 0, 0, 0, 1, 'x' };
	const size_t checksum_block_size = 2 * sizeof(uint32_t), label_at = checksum_block_size + 3 * sizeof(uint32_t);
	const size_t rows_at =
		label_at + sizeof(label) + checksum_block_size + sizeof(uint32_t) + EVENT_BLOCK_HEADER_SIZE;
	CLEANUP(buffer_free) struct buffer out = { 0 };
	nettrace_writer_take(*state, &out);
	assert_int_equal(out.size, rows_at + sizeof(expected));
	assert_memory_equal(out.data + label_at, label, sizeof(label));
	assert_memory_equal(out.data + rows_at, expected, sizeof(expected));
}

static void many_deep_stacks_fill_the_epoch_in_several_blocks(void **state)
{
	static uint64_t stack[NETTRACE_MAX_FRAMES];
	for (; !nettrace_writer_epoch_is_full(*state); stack[0]++)
		nettrace_writer_add_stack(*state, stack, NETTRACE_MAX_FRAMES);
	assert_block_kinds(*state, "5555555555555555");
	nettrace_writer_begin_epoch(*state);
	assert_false(nettrace_writer_epoch_is_full(*state));
	assert_int_equal(nettrace_writer_add_stack(*state, stack, 1), 1);
}

static void a_stack_is_written_once_in_an_epoch(void **state)
{
	const uint64_t first[] = { 1, 2 }, second[] = { 1, 3 };
	assert_int_equal(nettrace_writer_add_stack(*state, first, 2), 1);
	assert_int_equal(nettrace_writer_add_stack(*state, second, 2), 2);
	assert_block_kinds(*state, "5");
	assert_int_equal(nettrace_writer_add_stack(*state, first, 2), 1);
	assert_block_kinds(*state, "");
	nettrace_writer_begin_epoch(*state);
	assert_int_equal(nettrace_writer_add_stack(*state, second, 2), 1);
}

static void long_text_is_cut_to_fit_a_payload(void **state)
{
	static char text[100000];
	memset(text, 'a', sizeof(text) - 1);
	CLEANUP(buffer_free) struct buffer out = { 0 };
	rundown_put_method(&out, &(struct rundown_method){ .type = text, .name = text, .signature = text });
	assert_in_range(out.size, 60000, NETTRACE_MAX_PAYLOAD);
	out.size = 0;
	memset(text, 0xff, sizeof(text) - 1);
	universal_put_symbol(&out, 1, 1, 1, 2, text);
	assert_in_range(out.size, 60000, NETTRACE_MAX_PAYLOAD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(definitions_precede_rows_and_no_block_is_empty, set_up, tear_down),
		cmocka_unit_test_setup_teardown(rows_hold_only_changes_and_a_late_one_tells_its_time_in_a_label, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(many_deep_stacks_fill_the_epoch_in_several_blocks, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_stack_is_written_once_in_an_epoch, set_up, tear_down),
		cmocka_unit_test(long_text_is_cut_to_fit_a_payload),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
