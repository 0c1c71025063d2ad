// The plain rules of return addresses that stacks have passed before, in a form that takes few instructions to follow.
// Nearly all frames but a stack's first and last are left this way.
#pragma once
#include "unwind/unwinder.h"

struct known_steps *known_steps_create(void);
// Brings the table into the CPU's caches.
void known_steps_warm(const struct known_steps *steps);

// Keeps the rule for that return address, if it is a plain one.
void known_steps_add(const struct code_source *source, uint64_t return_address, const struct code_rule *code);
// Adds frames and steps to their callers exactly as frame_step would, for as long as it knows how. *callee_sp becomes
// the stack pointer of the last frame that it added.
void known_steps_follow(const struct code_source *source, struct frame *frame, uint64_t *callee_sp,
			struct unwound *out);
