// The fields of arm64's instructions, and of the words of its unwind records.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define ARM64_INSTRUCTION_SIZE 4

static inline uint32_t arm64_bits(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

static inline int64_t arm64_signed_bits(uint32_t word, unsigned low, unsigned width)
{
	int64_t sign = INT64_C(1) << (width - 1);
	return (arm64_bits(word, low, width) ^ sign) - sign;
}

// `bl`
static inline bool arm64_is_call(uint32_t instruction)
{
	return instruction >> 26 == 0x25;
}

// `blr`
static inline bool arm64_is_indirect_call(uint32_t instruction)
{
	return (instruction & 0xfffffc1f) == 0xd63f0000;
}

// `b`
static inline bool arm64_is_jump(uint32_t instruction)
{
	return instruction >> 26 == 0x05;
}

// Of either.
static inline uint64_t arm64_branch_target(uint64_t address, uint32_t instruction)
{
	return address + arm64_signed_bits(instruction, 0, 26) * ARM64_INSTRUCTION_SIZE;
}

// False unless it is b.cond, cbz, cbnz, tbz or tbnz.
static inline bool arm64_find_conditional_target(uint64_t address, uint32_t instruction, uint64_t *ret)
{
	bool tests_bit = (instruction & 0x7e000000) == 0x36000000;
	if (!tests_bit && instruction >> 24 != 0x54 && (instruction & 0x7e000000) != 0x34000000)
		return false;
	*ret = address + arm64_signed_bits(instruction, 5, tests_bit ? 14 : 19) * ARM64_INSTRUCTION_SIZE;
	return true;
}

// `brk` or `udf`
static inline bool arm64_is_trap(uint32_t instruction)
{
	return (instruction & 0xffe0001f) == 0xd4200000 || instruction >> 16 == 0;
}
