#include "unwind/arm64_record_rule.h"

#include "tests/unit/unit.h"

#define SAME 1 // No register is saved at an odd place.
#define WORD(value) (value) & 0xff, (value) >> 8 & 0xff, (value) >> 16 & 0xff, (value) >> 24
#define HEADER(length, epilogues, code_words) WORD((length) | (epilogues) << 22 | (uint32_t)(code_words) << 27)
#define AT_END (1 << 21)
#define SCOPE(start, index) WORD((start) | (index) << 22)
#define PACKED(flag, length, floats, integers, homes, chain, size)                                    \
	((flag) | (length) << 2 | (floats) << 13 | (integers) << 16 | (homes) << 20 | (chain) << 21 | \
	 (size) / 16U << 23)
#define BYTES(array) cursor_over(array, sizeof(array))
#define ASSERT_ROWS(record, inherits, ...)                           \
	assert_rows(record, inherits, (struct row[]){ __VA_ARGS__ }, \
		    sizeof((struct row[]){ __VA_ARGS__ }) / sizeof(struct row))

// The rule before an instruction runs. Saved registers count from the CFA.
struct row {
	uint32_t instruction;
	int cfa_register, cfa_offset, return_address, fp, base;
};

static int place_of(struct saved_register saved)
{
	return saved.where == SAVED_SAME ? SAME : saved.offset;
}

static struct unwind_rule rule_at(struct cursor record, uint32_t instruction, bool inherits_frame, bool interrupted)
{
	return arm64_record_rule(record, instruction * 4UL, inherits_frame,
				 &(struct code_point){ .interrupted = interrupted });
}

static void assert_rows(struct cursor record, bool inherits_frame, const struct row *rows, size_t count)
{
	for (const struct row *row = rows; row < rows + count; row++) {
		struct unwind_rule rule = rule_at(record, row->instruction, inherits_frame, true);
		struct row got = { row->instruction,  rule.cfa_register,
				   rule.cfa_offset,   place_of(rule.return_address),
				   place_of(rule.fp), place_of(rule.base) };
		if (rule.kind != RULE_OFFSET || memcmp(&got, row, sizeof(got)) != 0)
			fail_msg("instruction %u: kind %d, x%d + %d, x30 at %d, x29 at %d, x19 at %d", row->instruction,
				 rule.kind, got.cfa_register, got.cfa_offset, got.return_address, got.fp, got.base);
	}
}

static void each_instruction_of_a_prologue_and_of_two_epilogues_has_its_rule(void **state)
{
	// stp x29, x30, [sp, -48]!; stp x19, x20, [sp, 32]; mov x29, sp. At 10 and 20: ldp; ldp; ret.
	static const uint8_t record[] = {
		HEADER(30, 2, 2), SCOPE(10, 1), SCOPE(20, 1), 0xe1, 0xc8, 0x04, 0x85, 0xe4, 0xe4, 0xe4, 0xe4
	};
	ASSERT_ROWS(BYTES(record), false, { 0, 31, 0, SAME, SAME, SAME }, { 1, 31, 48, -40, -48, SAME },
		    { 2, 31, 48, -40, -48, -16 }, { 3, 29, 48, -40, -48, -16 }, { 9, 29, 48, -40, -48, -16 },
		    { 10, 31, 48, -40, -48, -16 }, { 11, 31, 48, -40, -48, SAME }, { 12, 31, 0, SAME, SAME, SAME },
		    { 13, 29, 48, -40, -48, -16 }, { 21, 31, 48, -40, -48, SAME }, { 22, 31, 0, SAME, SAME, SAME },
		    { 29, 29, 48, -40, -48, -16 });
	// Return addresses: at an epilogue, and behind a call that is the last instruction.
	assert_int_equal(rule_at(BYTES(record), 10, false, false).cfa_register, 29);
	assert_int_equal(rule_at(BYTES(record), 30, false, false).cfa_register, 29);
	assert_int_equal(rule_at(BYTES(record), 31, false, false).kind, RULE_NONE);
}

static void large_frame_is_found_from_the_frame_pointer(void **state)
{
	// A probe; stp x19, x20, [sp, -32]!; stp x21, x22, [sp, 16]; sub sp, sp, 65536; stp x29, x30, [sp, 16];
	// add x29, sp, 16; sub sp, sp, 1024.
	static const uint8_t record[] = {
		HEADER(100, 0, 3), 0xc0, 0x40, 0xe2, 2, 0x42, 0xe0, 0, 0x10, 0, 0xe6, 0x24, 0xe3
	};
	static const uint8_t ended[] = {
		HEADER(100, 0, 4), 0xc0, 0x40, 0xe2, 2, 0x42, 0xe0, 0, 0x10, 0, 0xe6, 0x24, 0xe3, 0xe4, 0, 0, 0
	};
	ASSERT_ROWS(BYTES(ended), false, { 1, 31, 0, SAME, SAME, SAME }, { 3, 31, 32, SAME, SAME, -32 },
		    { 4, 31, 65568, SAME, SAME, -32 }, { 5, 31, 65568, -65544, -65552, -32 },
		    { 6, 29, 65552, -65544, -65552, -32 }, { 50, 29, 65552, -65544, -65552, -32 });
	assert_int_equal(rule_at(BYTES(record), 50, false, true).kind, RULE_NONE);
}

// Its x29 is that of its method.
static void handler_is_found_from_the_stack_pointer(void **state)
{
	// stp x29, x30, [sp, -32]!; str x19, [sp, 24]. The epilogue at the end shares the codes.
	static const uint8_t record[] = { HEADER(8 | AT_END, 0, 1), 0xd0, 0x03, 0x83, 0xe4 };
	ASSERT_ROWS(BYTES(record), false, { 4, 31, 32, -24, -32, -8 }, { 5, 31, 32, -24, -32, -8 },
		    { 6, 31, 32, -24, -32, SAME }, { 7, 31, 0, SAME, SAME, SAME });
}

static void leaf_keeps_its_return_address_in_the_register(void **state)
{
	static const uint8_t record[] = { HEADER(4 | AT_END, 0, 1), 0xe4, 0xe4, 0xe4, 0xe4 };
	ASSERT_ROWS(BYTES(record), false, { 0, 31, 0, SAME, SAME, SAME }, { 3, 31, 0, SAME, SAME, SAME });
}

static void fragment_is_in_the_frame_from_its_first_instruction(void **state)
{
	// With the extended header.
	static const uint8_t record[] = { HEADER(20, 0, 0), 1, 0, 1, 0, SCOPE(18, 2), 0xe5, 0xe1, 0x81, 0xe4 };
	ASSERT_ROWS(BYTES(record), false, { 0, 29, 16, -8, -16, SAME }, { 18, 31, 16, -8, -16, SAME },
		    { 19, 31, 0, SAME, SAME, SAME });
}

static void replacement_has_the_inherited_frame_from_its_first_instruction(void **state)
{
	// 64 bytes are inherited; stp x29, x30, [sp, -16]!; mov x29, sp.
	static const uint8_t record[] = { HEADER(20, 0, 1), 0xe1, 0x81, 0x04, 0xe4 };
	assert_true(arm64_record_inherits_frame(BYTES(record), 0xa9bf7bfd));
	assert_true(arm64_record_inherits_frame(BYTES(record), 0xd10083ff));  // sub sp, sp, 32
	assert_false(arm64_record_inherits_frame(BYTES(record), 0xd10103ff)); // sub sp, sp, 64
	ASSERT_ROWS(BYTES(record), true, { 0, 31, 64, SAME, SAME, SAME }, { 1, 31, 80, -72, -80, SAME },
		    { 2, 29, 80, -72, -80, SAME });
}

static struct cursor unpack(struct buffer *out, uint32_t word)
{
	out->size = 0;
	arm64_record_unpack(word, out);
	return cursor_over(out->data, out->size);
}

static void packed_words_stand_for_canonical_prologues(void **state)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	// stp x19, x20, [sp, -48]!; str x21; stp d8, d9; stp x29, x30, [sp, -32]!; mov x29, sp
	ASSERT_ROWS(unpack(&out, PACKED(1, 40, 1, 3, 0, 3, 80)), false, { 0, 31, 0, SAME, SAME, SAME },
		    { 3, 31, 48, SAME, SAME, -48 }, { 4, 31, 80, -72, -80, -48 }, { 34, 29, 80, -72, -80, -48 },
		    { 35, 31, 80, -72, -80, -48 }, { 38, 31, 48, SAME, SAME, -48 }, { 39, 31, 0, SAME, SAME, SAME });
	// sub sp, sp, 16; stp x19, x30, [sp]; sub sp, sp, 4080; sub sp, sp, 16
	ASSERT_ROWS(unpack(&out, PACKED(1, 40, 0, 1, 0, 1, 4112)), false, { 1, 31, 16, SAME, SAME, SAME },
		    { 3, 31, 4096, -8, SAME, -16 }, { 4, 31, 4112, -8, SAME, -16 });
	// pacibsp; str x19, [sp, -80]!; four stores of arguments; sub sp, sp, 528; stp x29, x30, [sp]; mov x29, sp
	ASSERT_ROWS(unpack(&out, PACKED(1, 40, 0, 1, 1, 2, 608)), false, { 1, 31, 0, SAME, SAME, SAME },
		    { 6, 31, 80, SAME, SAME, -80 }, { 9, 29, 608, -600, -608, -80 }, { 37, 31, 80, SAME, SAME, -80 });
	// A fragment, behind str x30, [sp, -16]!.
	ASSERT_ROWS(unpack(&out, PACKED(2, 40, 0, 0, 0, 1, 16)), false, { 0, 31, 16, -16, SAME, SAME },
		    { 39, 31, 16, -16, SAME, SAME });
	assert_int_equal(rule_at(unpack(&out, PACKED(1, 40, 0, 10, 0, 3, 16)), 20, false, true).kind, RULE_NONE);
}

static void malformed_records_give_no_rule(void **state)
{
	static const uint8_t cut[] = { HEADER(20, 0, 2), 0xe1, 0x81, 0xe4, 0xe4 };
	static const uint8_t other_version[] = { HEADER(20 | 1 << 18, 0, 1), 0xe1, 0x81, 0xe4, 0xe4 };
	static const uint8_t trap_frame[] = { HEADER(20, 0, 1), 0xe8, 0xe4, 0xe4, 0xe4 };
	static const uint8_t huge[] = { HEADER(20, 0, 2), 0xe0, 0xff, 0xff, 0xff, 0xe4, 0xe4, 0xe4, 0xe4 };
	static const uint8_t stray_epilogue[] = { HEADER(20, 1, 1), SCOPE(9, 200), 0xe1, 0x81, 0xe4, 0xe4 };
	const struct cursor records[] = { BYTES(cut), BYTES(other_version), BYTES(trap_frame), BYTES(huge),
					  BYTES(stray_epilogue) };
	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		assert_int_equal(rule_at(records[i], 9, false, true).kind, RULE_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_instruction_of_a_prologue_and_of_two_epilogues_has_its_rule),
		cmocka_unit_test(large_frame_is_found_from_the_frame_pointer),
		cmocka_unit_test(handler_is_found_from_the_stack_pointer),
		cmocka_unit_test(leaf_keeps_its_return_address_in_the_register),
		cmocka_unit_test(fragment_is_in_the_frame_from_its_first_instruction),
		cmocka_unit_test(replacement_has_the_inherited_frame_from_its_first_instruction),
		cmocka_unit_test(packed_words_stand_for_canonical_prologues),
		cmocka_unit_test(malformed_records_give_no_rule),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
