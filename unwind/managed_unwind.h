// Stepping out of .NET code. ReadyToRun images and the JIT both describe each function, and each exception handler,
// with an unwind record in the form that Windows uses, on Linux too.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "unwind/unwind_rule.h"

#define MANAGED_CODE_PEEK 32 // This many bytes from an instruction on are enough to recognise an epilogue.

// The place in managed code for which a rule is wanted.
struct code_point {
	// False for a return address (pass the address itself); true for an interrupted instruction.
	bool interrupted;
	// The bytes from an interrupted instruction on. x86-64's records do not describe epilogues: without the bytes,
	// the instruction is taken to lie outside one.
	const uint8_t *code;
	size_t code_size;
};

// For an interrupted instruction in .NET's code heaps or images that lies in no function: a stub, thunk or write
// barrier. RULE_NONE if the bytes do not show where the return address is.
struct unwind_rule managed_stub_rule(const struct code_point *point);
