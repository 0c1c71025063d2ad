// Follows x86-64 instructions, and tracks what registers and stack slots hold in terms of the registers at the start.
#pragma once
#include "image/x86_decoder.h"

enum x86_value_kind {
	VALUE_UNKNOWN,
	VALUE_SUM,  // The starting value of `reg`, plus offset.
	VALUE_LOAD, // The word that lay at such an address.
};

struct x86_value {
	uint8_t kind;
	uint8_t reg; // DWARF's number.
	int32_t offset;
};

#define X86_REGISTERS 16
#define X86_MAX_STORES 32

struct x86_state {
	uint64_t ip;
	struct x86_value registers[X86_REGISTERS];
	struct x86_store {
		struct x86_value address, value;
	} stores[X86_MAX_STORES]; // Only values that may be rsp, rbp or rbx.
	size_t store_count;
};

struct x86_state x86_state_at(uint64_t ip);
// Runs the instruction at the start of `code` and moves ip past it. Sets *target for a jump or a branch.
enum x86_flow x86_step(struct x86_decoder *decoder, struct cursor code, struct x86_state *state, uint64_t *target);
