#include "unwind/arm64_rule.h"

#include "tests/unit/unit.h"

#define START 0x1000

static const uint32_t framed[] = {
	0xd503233f, // paciasp
	0xa9bd7bfd, // stp x29, x30, [sp, #-48]!
	0x910003fd, // mov x29, sp
	0xf9000bf3, // str x19, [sp, #16]
	0xd14007ff, // sub sp, sp, #4096
	0x94000000, // bl
	0x914007ff, // add sp, sp, #4096
	0xf9400bf3, // ldr x19, [sp, #16]
	0xa8c37bfd, // ldp x29, x30, [sp], #48
	0xd65f0bff, // retaa
};

static struct unwind_rule rule_in(const uint32_t *words, size_t size, size_t offset)
{
	struct uncovered_piece piece = { START, { .data = (uint8_t *)words, .size = size } };
	return arm64_rule_at(&(struct uncovered_code){ .pieces = &piece, .count = 1 }, START + offset);
}

#define RULE_AT(words, index) rule_in(words, sizeof(words), (index) * sizeof(uint32_t))

// An offset of 0 stands for a register that still has the caller's value.
static void assert_saved(struct saved_register saved, int offset)
{
	assert_int_equal(saved.where, offset ? SAVED_AT_CFA : SAVED_SAME);
	assert_int_equal(saved.offset, offset);
}

static void assert_rule(struct unwind_rule rule, int frame_size, int return_address, int fp, int base)
{
	assert_int_equal(rule.kind, RULE_OFFSET);
	assert_int_equal(rule.cfa_offset, frame_size);
	assert_saved(rule.return_address, return_address);
	assert_saved(rule.fp, fp);
	assert_saved(rule.base, base);
}

static void each_step_of_prologue_and_epilogue_has_its_rule(void **state)
{
	assert_rule(RULE_AT(framed, 1), 0, 0, 0, 0);
	assert_rule(RULE_AT(framed, 2), 48, -40, -48, 0);
	assert_rule(RULE_AT(framed, 4), 48, -40, -48, -32);
	assert_rule(RULE_AT(framed, 6), 4144, -40, -48, -32);
	assert_rule(RULE_AT(framed, 8), 48, -40, -48, 0);
	assert_rule(RULE_AT(framed, 9), 0, 0, 0, 0);
}

static void last_byte_of_a_call_stands_for_the_call(void **state)
{
	assert_rule(rule_in(framed, sizeof(framed), 6 * sizeof(uint32_t) - 1), 4144, -40, -48, -32);
}

static void dead_end_is_left_for_the_other_branch(void **state)
{
	static const uint32_t words[] = {
		0xb4000060, // cbz x0, 1f
		0x94000000, // bl
		0xd4207d00, // brk
		0xf84107fe, // 1: ldr x30, [sp], #16
		0xd65f03c0, // ret
	};
	assert_rule(RULE_AT(words, 0), 16, -16, 0, 0);
}

static void plt_stub_has_no_frame(void **state)
{
	static const uint32_t words[] = { 0x90000010, 0xf9400611, 0xd61f0220 }; // adrp x16; ldr x17; br x17
	assert_rule(RULE_AT(words, 0), 0, 0, 0, 0);
}

static void plt_header_has_a_frame_after_its_push(void **state)
{
	static const uint32_t words[] = {
		0xd503245f, // bti c
		0xa9bf7bf0, // stp x16, x30, [sp, #-16]!
		0x90000010, // adrp x16
		0xf9400611, // ldr x17
		0x91002210, // add x16
		0xd61f0220, // br x17
		0x90000010, // The first stub.
		0xf9400611, // ldr x17
		0x91002210, // add x16
		0xd61f0220, // br x17
	};
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		assert_rule(RULE_AT(words, i), i >= 2 && i <= 5 ? 16 : 0, 0, 0, 0);
}

static void doubt_gives_no_rule(void **state)
{
	static const uint32_t sp_from_fp[] = { 0x910003bf, 0xa8c37bfd, 0xd65f03c0 };
	static const uint32_t sp_by_vectors[] = { 0x043f505f, 0xa8c37bfd, 0xd65f03c0 };
	static const uint32_t call_into_next_function[] = { 0x94000000, 0xf81f0ffe, 0xf84107fe, 0xd65f03c0 };
	static const uint32_t link_never_reloaded[] = { 0x94000000, 0xd65f03c0 };
	static const uint32_t jump_table[] = { 0xd61f0000, 0xd65f03c0 };
	static const uint32_t endless_loop[] = { 0x14000000 };
	static const uint32_t cut_short[] = { 0xd503233f };
	assert_int_equal(RULE_AT(sp_from_fp, 0).kind, RULE_NONE);
	assert_int_equal(RULE_AT(sp_by_vectors, 0).kind, RULE_NONE);
	assert_int_equal(RULE_AT(call_into_next_function, 0).kind, RULE_NONE);
	assert_int_equal(RULE_AT(link_never_reloaded, 0).kind, RULE_NONE);
	assert_int_equal(RULE_AT(jump_table, 0).kind, RULE_NONE);
	assert_int_equal(RULE_AT(endless_loop, 0).kind, RULE_NONE);
	assert_int_equal(RULE_AT(cut_short, 0).kind, RULE_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_step_of_prologue_and_epilogue_has_its_rule),
		cmocka_unit_test(last_byte_of_a_call_stands_for_the_call),
		cmocka_unit_test(dead_end_is_left_for_the_other_branch),
		cmocka_unit_test(plt_stub_has_no_frame),
		cmocka_unit_test(plt_header_has_a_frame_after_its_push),
		cmocka_unit_test(doubt_gives_no_rule),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
