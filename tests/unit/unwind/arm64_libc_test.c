#include "unwind/arm64_libc.h"

#include <dwarf.h>

#include "tests/unit/unit.h"

#define START 0x1000
#define NEXT_INSTRUCTION (DW_CFA_advance_loc | 1)

// It uses this CPU's numbers for the registers.
static void assert_rule(const uint8_t *program, size_t size, uint64_t instruction, int frame_size, int return_address)
{
	static const uint8_t initial[] = { DW_CFA_def_cfa, REG_SP, 0, DW_CFA_same_value, REG_RA };
	const struct cfi_entry entry = { .start = START,
					 .size = 64,
					 .cie = { .code_alignment_factor = 4,
						  .data_alignment_factor = -8,
						  .return_address_register = REG_RA,
						  .initial_instructions = initial,
						  .initial_instructions_end = initial + sizeof(initial) },
					 .instructions = cursor_over(program, size) };
	uint64_t vaddr = START + 4 * instruction, end;
	struct unwind_rule rule = arm64_libc_rule_at(&entry, vaddr, NULL, &end);
	assert_int_equal(rule.kind, RULE_OFFSET);
	assert_int_equal(rule.cfa_offset, frame_size);
	assert_int_equal(rule.return_address.where, return_address ? SAVED_AT_CFA : SAVED_SAME);
	assert_int_equal(rule.return_address.offset, return_address);
	assert_int_equal(end, vaddr + 4);
}

static void the_resolvers_frame_includes_what_the_plt_pushed(void **state)
{
	// clang-format off
	static const uint8_t program[] = {
		NEXT_INSTRUCTION, DW_CFA_offset_extended_sf, REG_RA, 0x7f, // At CFA + 8.
		NEXT_INSTRUCTION, DW_CFA_def_cfa_offset, 112,
		NEXT_INSTRUCTION, DW_CFA_def_cfa_offset, 0,
		NEXT_INSTRUCTION, DW_CFA_def_cfa_offset_sf, 2, // -16
		NEXT_INSTRUCTION, DW_CFA_def_cfa_offset, 0,
	};
	// clang-format on
	static const int frame_sizes[] = { 16, 16, 128, 16, 0 };
	for (size_t i = 0; i < ARRAY_SIZE(frame_sizes); i++)
		assert_rule(program, sizeof(program), i, frame_sizes[i], -8);
}

static void other_functions_keep_their_rules(void **state)
{
	// clang-format off
	static const uint8_t program[] = {
		NEXT_INSTRUCTION, DW_CFA_def_cfa_offset, 32, DW_CFA_offset | REG_RA, 3,
		NEXT_INSTRUCTION, DW_CFA_def_cfa_offset, 48,
	};
	// clang-format on
	assert_rule(program, sizeof(program), 0, 0, 0);
	assert_rule(program, sizeof(program), 1, 32, -24);
}

enum {
	IN_CLONE = 0x1000,
	THREAD_START = IN_CLONE + 24,
	IN_FORK = 0x2000,
};

static struct code_rule find_code(void *context, uint64_t address, const struct frame *frame)
{
	return (struct code_rule){ .kind = CODE_FILE,
				   .rule.kind = address - THREAD_START < 20 ? RULE_OUTERMOST : RULE_OFFSET };
}

static bool starts_thread(uint64_t ip, uint64_t system_call, uint64_t result)
{
	const struct capture capture = { .has_registers = true, .ip = ip, .registers = { result, [8] = system_call } };
	return arm64_libc_starts_thread(&capture, &(struct code_source){ .find_code = find_code });
}

static void only_the_child_of_clone_has_no_caller(void **state)
{
	assert_true(starts_thread(IN_CLONE, 220, 0));
	assert_true(starts_thread(IN_CLONE + 4, 435, 0));
	assert_false(starts_thread(IN_CLONE, 220, 4321));
	assert_false(starts_thread(IN_CLONE, 63, 0));
	assert_false(starts_thread(IN_FORK, 220, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_resolvers_frame_includes_what_the_plt_pushed),
		cmocka_unit_test(other_functions_keep_their_rules),
		cmocka_unit_test(only_the_child_of_clone_has_no_caller),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
