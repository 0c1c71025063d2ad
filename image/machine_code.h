// What this CPU's instructions show about code that symbol tables do not describe.
#pragma once
#include "base/cursor.h"

// The address of the GOT slot through which the PLT stub at vaddr jumps; 0 if the bytes are no such stub.
uint64_t machine_code_plt_slot(struct cursor stub, uint64_t vaddr);
// A lower bound on the size of the function at the start of `code`. On x86-64 it reaches to the first exit that no
// branch passes; on arm64 it is one instruction.
size_t machine_code_function_size(struct cursor code);
// Where a function that is nothing but a jump leads; 0 for any other.
uint64_t machine_code_jump_target(struct cursor code, uint64_t vaddr);
// Where in the function at the start of `code` a uprobe sees the arguments and the stack as at its entry, at the least
// cost: the kernel emulates a few instructions, and single-steps the others.
size_t machine_code_probe_offset(struct cursor code);
// The addresses that the code computes relative to itself. Returns how many it has stored.
size_t machine_code_taken_addresses(struct cursor code, uint64_t vaddr, uint64_t *addresses, size_t capacity);
