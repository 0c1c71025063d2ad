// The input is a byte that divides the rest into the instructions of a CIE and those of an FDE.
#include "unwind/arch.h"
#include "unwind/cfi_rule.h"

#define FUNCTION_SIZE 300

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor c = cursor_over(data, size), initial = cursor_split(&c, cursor_u8(&c) % 16);
	if (c.overrun)
		return 0;
	struct cfi_entry entry = { .start = 4096,
				   .size = FUNCTION_SIZE,
				   .cie = { .code_alignment_factor = 1,
					    .data_alignment_factor = -8,
					    .return_address_register = REG_RA,
					    .initial_instructions = initial.pos,
					    .initial_instructions_end = initial.pos + initial.left },
				   .instructions = c };
	CLEANUP(map_free_with_values) struct map known = { 0 };
	for (uint64_t vaddr = entry.start, end; vaddr < entry.start + entry.size; vaddr = MAX(end, vaddr + 16)) {
		struct unwind_rule rule = cfi_rule_at(&entry, vaddr, &known, &end);
		if (rule.cfa_register >= REG_COUNT && rule.kind != RULE_GENERAL)
			abort();
		if (end <= vaddr || end > entry.start + entry.size)
			abort();
		struct cfi_row row;
		cfi_row_at(&entry, vaddr, &row);
	}
	return 0;
}
