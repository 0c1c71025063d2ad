#include "symbolize/unmapped_code.h"

#include "base/alloc.h"
#include "tests/unit/unit.h"

#define NONE IL_OFFSET_NONE
#define RUN(native, il, extra)                  \
	{                                       \
		native, il, .extra_il = (extra) \
	}
#define ASSERT_ASSIGNED(code, given, expected) \
	assert_assigned(cursor_over(code, sizeof(code)), given, ARRAY_SIZE(given), expected, ARRAY_SIZE(expected))

static void assert_assigned(struct cursor code, const struct line_run *given, size_t count,
			    const struct line_run *expected, size_t expected_count)
{
#if !defined(__x86_64__)
	skip();
#endif
	CLEANUP(line_map_free)
	struct line_map map = { xmemdup(given, count * sizeof(*given)), count, .capacity = count };
	unmapped_code_assign(&map, code);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moved_blocks_belong_to_the_statement_that_jumps_to_them),
		cmocka_unit_test(a_block_that_statements_share_has_the_range_of_their_offsets),
		cmocka_unit_test(the_place_that_a_handler_returns_to_belongs_to_it),
		cmocka_unit_test(what_a_computed_jump_or_no_instruction_leads_to_stays_unknown),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
