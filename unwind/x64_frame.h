// Builds a rule by undoing, one step at a time, what a function did to the stack. The steps come from a prologue's
// unwind codes, or from an epilogue's instructions.
#pragma once
#include <stdbool.h>

#include "unwind/unwind_info_rule.h"

// The numbers that instructions and unwind codes use.
enum {
	X64_RBX = 3,
	X64_RBP = 5,
};

// A zeroed struct is a frame in which the stack pointer points at the return address.
struct x64_frame {
	bool from_fp; // Offsets count from rbp, not from rsp.
	int64_t top;  // The stack pointer after the steps so far.
	bool fp_saved, base_saved;
	int64_t fp_at, base_at;
};

void x64_frame_restore(struct x64_frame *frame, unsigned x64_register, int64_t at);
void x64_frame_pop(struct x64_frame *frame, unsigned x64_register);
// The rule, given that the return address is now on top. RULE_NONE on other CPUs, and for an absurd frame.
struct unwind_rule x64_frame_rule(const struct x64_frame *frame);

// Whether the code is the rest of an epilogue; *ret is then the frame at its end.
bool x64_epilogue_run(struct cursor code, const struct function_position *position, struct x64_frame *ret);
