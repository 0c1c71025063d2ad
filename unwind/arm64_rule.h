// Derives an unwind rule from arm64 machine code. The vDSO and PLT stubs have no other source of rules there.
#pragma once
#include "unwind/uncovered_code.h"

#define ARM64_MAX_FRAME_SIZE (1 << 24)
#define ARM64_PLT_PUSH_SIZE 16 // The PLT's header leaves this on the stack for the resolver of lazy bindings.

// The REG_ constants are those of the build's CPU. These let arm64's rules be built and tested on any CPU.
enum {
	ARM64_X19 = 19,
	ARM64_X29 = 29,
	ARM64_X30 = 30,
	ARM64_SP = 31,
};
#include "unwind/unwind_rule.h"

// vaddr is the start of an instruction or the last byte of a call. RULE_NONE when unsure.
struct unwind_rule arm64_rule_at(const struct uncovered_code *code, uint64_t vaddr);
