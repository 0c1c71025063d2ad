#include "unwind/unwind_info_rule.h"

#include "tests/unit/unit.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)
#define NOP BYTES("\x90")
#define IN_BODY 0x40
#define METHOD_SIZE 0x100

// push rbp; push rbx; sub rsp, 0x28
#define PLAIN BYTES("\x01\x06\x03\x00\x06\x42\x02\x30\x01\x50")

static struct unwind_rule rule_at(struct cursor record, int64_t offset, struct cursor code)
{
#if !defined(__x86_64__)
	skip();
#endif
	struct function_position position = { .offset = offset, .method_end = METHOD_SIZE };
	return unwind_info_rule(record, &position, &(struct code_point){ true, code.pos, code.left });
}

// An offset of 0 stands for a register that is not saved.
static void assert_rule(struct unwind_rule rule, int cfa_register, int cfa_offset, int fp_offset, int base_offset)
{
	assert_int_equal(rule.kind, RULE_OFFSET);
	assert_int_equal(rule.cfa_register, cfa_register);
	assert_int_equal(rule.cfa_offset, cfa_offset);
	assert_int_equal((int)rule.return_address.offset, -8);
	assert_int_equal((int)rule.fp.where, fp_offset ? SAVED_AT_CFA : SAVED_SAME);
	assert_int_equal((int)rule.fp.offset, fp_offset);
	assert_int_equal((int)rule.base.where, base_offset ? SAVED_AT_CFA : SAVED_SAME);
	assert_int_equal((int)rule.base.offset, base_offset);
}

static void prologue_counts_only_what_has_run(void **state)
{
	assert_rule(rule_at(PLAIN, 0, NOP), REG_SP, 8, 0, 0);
	assert_rule(rule_at(PLAIN, 1, NOP), REG_SP, 16, -16, 0);
	assert_rule(rule_at(PLAIN, 2, NOP), REG_SP, 24, -16, -24);
	assert_rule(rule_at(PLAIN, 6, NOP), REG_SP, 64, -16, -24);
}

static void epilogue_counts_only_what_is_left(void **state)
{
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\x5b\x5d\xc3")), REG_SP, 24, -16, -24);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\x5d\xc3")), REG_SP, 16, -16, 0);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\x41\x5d\xc3")), REG_SP, 16, 0, 0); // r13, not rbp
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\x5b\x48\x83\xc4\x70\x5d\xc3")), REG_SP, 0x88, -16, -0x88);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\x48\x8d\x65\xf8\x5b\x5d\xc3")), REG_FP, 16, -16, -24);
}

static void tail_calls_have_no_frame(void **state)
{
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\xe9\xbb\x00\x00\x00")), REG_SP, 8, 0, 0);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\xff\x25\x00\x10\x00\x00")), REG_SP, 8, 0, 0);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\x48\xff\xe0")), REG_SP, 8, 0, 0);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\xff\x60\x20")), REG_SP, 8, 0, 0);
}

static void jumps_within_the_method_keep_the_frame(void **state)
{
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\xe9\xba\x00\x00\x00")), REG_SP, 64, -16, -24);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\xeb\xf0")), REG_SP, 64, -16, -24);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\xff\xe0")), REG_SP, 64, -16, -24);
	assert_rule(rule_at(PLAIN, IN_BODY, BYTES("\x41\xff\xe0")), REG_SP, 64, -16, -24);
}

static void large_frame_counts_from_the_frame_pointer(void **state)
{
	// push rbp; sub rsp, 0x1000; lea rbp, [rsp + 0x1000]; mov [rsp + 0x10], rbx
	struct cursor record =
		BYTES("\x01\x15\x08\xf5\x15\x34\x02\x00\x10\x0b\x00\x01\x00\x00\x08\x01\x00\x02\x01\x50");
	assert_rule(rule_at(record, 8, NOP), REG_SP, 0x1010, -16, 0);
	assert_rule(rule_at(record, IN_BODY, NOP), REG_FP, 16, -16, -0x1000);
}

static void cold_code_runs_in_the_finished_frame_of_its_parent(void **state)
{
	struct runtime_function parent;
	assert_false(unwind_info_parent(PLAIN, &parent));
	assert_true(unwind_info_parent(BYTES("\x21\0\0\0\x10\0\0\0\x20\0\0\0\x30\0\0\0"), &parent));
	assert_int_equal(parent.unwind_info, 0x30);
	uint8_t copy[UNWIND_INFO_MAX_SIZE] = { 0 };
	unwind_info_copy_without_prologue(PLAIN, copy);
	assert_rule(rule_at(cursor_over(copy, sizeof(copy)), 0, NOP), REG_SP, 64, -16, -24);
}

static void malformed_records_give_no_rule(void **state)
{
	assert_int_equal(rule_at(BYTES("\x03\x00\x00\x00"), IN_BODY, NOP).kind, RULE_NONE);
	assert_int_equal(rule_at(BYTES("\x01\x01\x02\x00\x01\x50"), IN_BODY, NOP).kind, RULE_NONE);
	assert_int_equal(rule_at(BYTES("\x01\x01\x01\x00\x01\x0f"), IN_BODY, NOP).kind, RULE_NONE);
	assert_int_equal(rule_at(BYTES("\x01\x01\x03\x00\x01\x11\xff\xff\xff\xff"), IN_BODY, NOP).kind, RULE_NONE);
}

static struct unwind_rule stub_rule(struct cursor code)
{
#if !defined(__x86_64__)
	skip();
#endif
	return managed_stub_rule(&(struct code_point){ true, code.pos, code.left });
}

static void stubs_count_what_they_pushed(void **state)
{
	assert_rule(stub_rule(BYTES("\xff\x25\xfa\x3f\x00\x00")), REG_SP, 8, 0, 0);
	assert_rule(stub_rule(BYTES("\x48\x8b\x40\x10\x5a\xff\xe0")), REG_SP, 16, 0, 0);
	assert_rule(stub_rule(BYTES("\xff\x35\x01\x02\x03\x00\xff\x25\x01\x02\x03\x00")), REG_SP, 16, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prologue_counts_only_what_has_run),
		cmocka_unit_test(epilogue_counts_only_what_is_left),
		cmocka_unit_test(tail_calls_have_no_frame),
		cmocka_unit_test(jumps_within_the_method_keep_the_frame),
		cmocka_unit_test(large_frame_counts_from_the_frame_pointer),
		cmocka_unit_test(cold_code_runs_in_the_finished_frame_of_its_parent),
		cmocka_unit_test(malformed_records_give_no_rule),
		cmocka_unit_test(stubs_count_what_they_pushed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
