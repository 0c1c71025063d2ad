// What this CPU's instructions show about code that symbol tables do not describe.
#pragma once
#include "base/cursor.h"

// The address of the GOT slot through which the PLT stub at vaddr jumps; 0 if the bytes are no such stub.
uint64_t machine_code_plt_slot(struct cursor stub, uint64_t vaddr);
// A lower bound on the size of the function at the start of `code`. On x86-64 it reaches to the first exit that no
// branch passes; on arm64 it is one instruction.
size_t machine_code_function_size(struct cursor code);
