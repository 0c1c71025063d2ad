// How to step from one frame to its caller, whichever table or analysis said so.
//
// The canonical frame address (CFA) is the caller's stack pointer. Besides it, only the return address and the
// registers that frames are usually based on are restored. unwind/cfi_row.h has the form that restores them all.
#pragma once
#include <stdint.h>

// DWARF's register numbers.
#if defined(__x86_64__)
enum {
	REG_BASE = 3,
	REG_FP = 6,
	REG_SP = 7,
	REG_RA = 16,
	REG_COUNT = 16
}; // rbx, rbp, rsp
#elif defined(__aarch64__)
enum {
	REG_BASE = 19,
	REG_FP = 29,
	REG_RA = 30,
	REG_SP = 31,
	REG_COUNT = 32
};
#else
#error "rec-trace supports x86-64 and arm64"
#endif

enum rule_kind {
	RULE_NONE,	    // Nothing is known about this address.
	RULE_OFFSET,	    // CFA = cfa_register + cfa_offset.
	RULE_DEREF,	    // CFA = the word at (cfa_register + cfa_offset), plus cfa_addend: a realigned stack.
	RULE_GENERAL,	    // Only the whole row of the table describes the frame.
	RULE_SIGNAL,	    // A signal handler returns here: the stack holds the interrupted registers.
	RULE_OUTERMOST,	    // The thread's root.
	RULE_FRAME_POINTER, // Only a file's answer: there is no rule, but the code chains its frames.
	// These are RULE_OFFSET with a twist, for Go's runtime.
	RULE_GO_SWITCH,	  // The function may have moved the stack pointer, even to another stack.
	RULE_GO_INJECTED, // A signal handler has faked the call, so it returns to an instruction that was interrupted.
	RULE_GO_CALLBACK, // The same for a call from C, whose frames are on another stack.
};

enum saved_where {
	SAVED_SAME,    // Still in its register.
	SAVED_AT_CFA,  // In the word at CFA + offset.
	SAVED_AT_FP,   // In the word at this frame's frame pointer + offset.
	SAVED_UNKNOWN, // Lost.
};

struct saved_register {
	int32_t where : 4;
	int32_t offset : 28;
};

struct unwind_rule {
	uint8_t kind;
	uint8_t cfa_register;
	int16_t cfa_addend;
	int32_t cfa_offset;
	struct saved_register return_address, fp, base;
};

#if defined(__x86_64__)
#define RULE_AT_ENTRY \
	((struct unwind_rule){ RULE_OFFSET, REG_SP, .cfa_offset = 8, .return_address = { SAVED_AT_CFA, -8 } })
#else
#define RULE_AT_ENTRY ((struct unwind_rule){ .kind = RULE_OFFSET, .cfa_register = REG_SP })
#endif
