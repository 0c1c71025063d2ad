#include "image/arm64_constants.h"

#define KEPT_ACROSS_CALLS 0x1ff80000 // x19 to x28

uint64_t arm64_constants_get(const struct arm64_constants *constants, unsigned number)
{
	return constants->known >> number & 1 ? constants->values[number] : ARM64_UNKNOWN;
}

static uint64_t result_of(const struct arm64_constants *constants, uint64_t address, uint32_t word)
{
	if ((word & 0x1f000000) == 0x10000000) { // adr, adrp
		int64_t distance = arm64_signed_bits(word, 5, 19) * 4 + arm64_bits(word, 29, 2);
		return word >> 31 ? address - address % 4096 + distance * 4096 : address + distance;
	}
	uint64_t base = arm64_constants_get(constants, arm64_bits(word, 5, 5)), offset = arm64_bits(word, 10, 12);
	if ((word & 0xffc00000) == 0x91000000 && base != ARM64_UNKNOWN) // add of a number
		return base + offset;
	if ((word & 0xffc00000) == 0xf9400000 && base != ARM64_UNKNOWN && constants->layout) // ldr
		return elf_layout_word(constants->layout, base + offset * sizeof(uint64_t));
	if ((word & 0x7fe00000) == 0x52800000) // mov of a number
		return arm64_bits(word, 5, 16);
	if ((word & 0xffe0ffe0) == 0xaa0003e0) // mov of a register
		return arm64_constants_get(constants, arm64_bits(word, 16, 5));
	return ARM64_UNKNOWN;
}

uint64_t arm64_constants_step(struct arm64_constants *constants, uint64_t address, uint32_t instruction)
{
	bool is_branch = (instruction & 0x1c000000) == 0x14000000, is_store = (instruction & 0x0ac00000) == 0x08000000;
	if (arm64_is_call(instruction) || arm64_is_indirect_call(instruction))
		constants->known &= KEPT_ACROSS_CALLS;
	if ((instruction & 0x3e400000) == 0x28400000) // ldp writes a second register.
		constants->known &= ~(1U << arm64_bits(instruction, 10, 5));
	unsigned number = arm64_bits(instruction, 0, 5);
	if (is_branch || is_store || number == 31)
		return ARM64_UNKNOWN;
	uint64_t value = constants->values[number] = result_of(constants, address, instruction);
	constants->known |= 1U << number;
	return value;
}
