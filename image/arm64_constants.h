// Follows arm64 code in a straight line, and tracks the addresses and small numbers that it builds in registers.
#pragma once
#include "image/arm64_instruction.h"
#include "image/elf_layout.h"

#define ARM64_UNKNOWN UINT64_MAX

struct arm64_constants {
	const struct elf_layout *layout; // If set, a load gives the word that the file has there.
	uint32_t known;			 // A bit for each register.
	uint64_t values[32];
};

// Takes in the instruction at the address. Returns the value that it gives a register, or ARM64_UNKNOWN.
uint64_t arm64_constants_step(struct arm64_constants *constants, uint64_t address, uint32_t instruction);
uint64_t arm64_constants_get(const struct arm64_constants *constants, unsigned number);
