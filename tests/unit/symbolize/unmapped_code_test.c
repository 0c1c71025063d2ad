#include "symbolize/unmapped_code.h"

#include <elf.h>

#include "base/alloc.h"
#include "tests/unit/unit.h"

#define NONE IL_OFFSET_NONE
#define RUN(native, il, extra)                  \
	{                                       \
		native, il, .extra_il = (extra) \
	}
#define ASSERT_ASSIGNED(code, given, expected)                                                                 \
	assert_assigned(sizeof(*(code)) == 1 ? EM_X86_64 : EM_AARCH64, cursor_over(code, sizeof(code)), given, \
			ARRAY_SIZE(given), expected, ARRAY_SIZE(expected))

static void assert_assigned(unsigned machine, struct cursor code, const struct line_run *given, size_t count,
			    const struct line_run *expected, size_t expected_count)
{
#if !defined(__x86_64__)
	if (machine == EM_X86_64)
		skip();
#endif
	CLEANUP(line_map_free)
	struct line_map map = { xmemdup(given, count * sizeof(*given)), count, .capacity = count };
	unmapped_code_assign(machine, &map, code);
	assert_int_equal(map.count, expected_count);
	assert_memory_equal(map.runs, expected, expected_count * sizeof(*expected));
}

// A loop whose body starts at IL 10, and whose inlined blocks lie before it, behind the next statement and behind the
// epilog.
static void moved_blocks_belong_to_the_statement_that_jumps_to_them(void **state)
{
	// clang-format off
	static const uint8_t code[] = {
		0xeb, 7,             //  0, IL 6: jmp 9
		0x90,                //  2: padding
		0xff, 0xd0,          //  3: call rax
		0xff, 0xc3,          //  5, IL 47: inc ebx
		0x7d, 6,             //  7: jge 15
		0x7c, 6,             //  9, IL 10: jl 17
		0x74, 10,            // 11: je 23
		0xeb, (uint8_t)-12,  // 13: jmp 3
		0xeb, 4,             // 15, IL 59: jmp 21
		0xff, 0xd0,          // 17: call rax
		0xeb, (uint8_t)-10,  // 19: jmp 11
		0x5d, 0xc3,          // 21, IL 106: pop rbp; ret
		0xff, 0xd0,          // 23: call rax
		0xeb, (uint8_t)-24,  // 25: jmp 3
	};
	// clang-format on
	const struct line_run given[] = { RUN(0, 6, 0),	    RUN(2, NONE, 0),  RUN(5, 47, 0),
					  RUN(9, 10, 0),    RUN(11, NONE, 0), RUN(15, 59, 0),
					  RUN(17, NONE, 0), RUN(21, 106, 0),  RUN(23, NONE, 0) };
	const struct line_run expected[] = { RUN(0, 6, 0),   RUN(3, 10, 0),  RUN(5, 47, 0),   RUN(9, 10, 0),
					     RUN(15, 59, 0), RUN(17, 10, 0), RUN(21, 106, 0), RUN(23, 10, 0) };
	ASSERT_ASSIGNED(code, given, expected);
}

// Nor has the block a mark of its own.
static void a_block_that_statements_share_has_the_range_of_their_offsets(void **state)
{
	static const uint8_t code[] = { 0x73, 3, 0x73, 1, 0xc3, 0xff, 0xd0, 0xcc }; // jae 5; jae 5; ret; call rax; int3
	const struct line_run given[] = { RUN(0, 20, 0), RUN(2, 8, 0), RUN(4, 30, 0) };
	const struct line_run expected[] = { RUN(0, 20, 0), RUN(2, 8, 0), RUN(4, 30, 0), RUN(5, 8, 12) };
	ASSERT_ASSIGNED(code, given, expected);
}

static void the_place_that_a_handler_returns_to_belongs_to_it(void **state)
{
	// ret; call rax; ret; lea rax, [1]; ret
	static const uint8_t code[] = { 0xc3, 0xff, 0xd0, 0xc3, 0x48, 0x8d, 0x05, 0xf6, 0xff, 0xff, 0xff, 0xc3 };
	const struct line_run given[] = { RUN(0, 0, 0), RUN(1, NONE, 0), RUN(4, 9, 0) };
	const struct line_run expected[] = { RUN(0, 0, 0), RUN(1, 9, 0) };
	ASSERT_ASSIGNED(code, given, expected);
}

static void what_a_computed_jump_or_no_instruction_leads_to_stays_unknown(void **state)
{
	// jmp rax; call rax; bytes that are no instruction; call rax
	static const uint8_t code[] = { 0xff, 0xe0, 0xff, 0xd0, 0x06, 0xff, 0xd0 };
	const struct line_run given[] = { RUN(0, 0, 0), RUN(2, NONE, 0), RUN(4, 9, 0), RUN(5, NONE, 0) };
	ASSERT_ASSIGNED(code, given, given);
}

static void each_kind_of_arm64_branch_is_followed(void **state)
{
	static const uint32_t code[] = {
		0x540000a0, //  0, IL 1: b.eq 20
		0xb40000c0, //  4, IL 2: cbz x0, 28
		0x360000e0, //  8, IL 3: tbz w0, 0, 36
		0x10000100, // 12, IL 4: adr x0, 44
		0x14000008, // 16, IL 5: b 48
		0x94000100, // 20: bl
		0xd43e0000, // 24: brk
		0xd63f0000, // 28: blr x0
		0xd65f03c0, // 32: ret
		0x91000400, // 36: add x0, x0, 1
		0xd61f0000, // 40: br x0
		0xd65f03c0, // 44: ret
		0xd65f03c0, // 48: ret
		0x91000400, // 52: nothing leads here
	};
	const struct line_run given[] = { RUN(0, 1, 0),	 RUN(4, 2, 0),	RUN(8, 3, 0),
					  RUN(12, 4, 0), RUN(16, 5, 0), RUN(20, NONE, 0) };
	const struct line_run expected[] = { RUN(0, 1, 0),  RUN(4, 2, 0),  RUN(8, 3, 0),    RUN(12, 4, 0),
					     RUN(16, 5, 0), RUN(20, 1, 0), RUN(28, 2, 0),   RUN(36, 3, 0),
					     RUN(44, 4, 0), RUN(48, 5, 0), RUN(52, NONE, 0) };
	ASSERT_ASSIGNED(code, given, expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moved_blocks_belong_to_the_statement_that_jumps_to_them),
		cmocka_unit_test(a_block_that_statements_share_has_the_range_of_their_offsets),
		cmocka_unit_test(the_place_that_a_handler_returns_to_belongs_to_it),
		cmocka_unit_test(what_a_computed_jump_or_no_instruction_leads_to_stays_unknown),
		cmocka_unit_test(each_kind_of_arm64_branch_is_followed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
