// The unwind records of one method that the .NET JIT compiled, read from the process's memory.
#pragma once
#include <stdbool.h>

#include "base/macros.h"
#include "unwind/managed_unwind.h"

struct jit_method;

// Reads exactly size bytes of the process, or returns false.
typedef bool memory_reader(void *context, uint64_t address, void *bytes, size_t size);

struct jit_extent {
	uint64_t start;
	uint64_t end;
	bool transient; // A dynamic method: the runtime may collect it and put another in its place at any time.
};

// Finds the method that holds address, looking no lower than region_start. It needs no help from the runtime.
// `machine` is EM_X86_64 or EM_AARCH64.
// -ENOENT if the address is in no method; *extent is then a range around it that holds none at present.
// -EFAULT if the memory cannot be read.
MUST_CHECK int jit_method_create(unsigned machine, memory_reader *read, void *context, uint64_t region_start,
				 uint64_t address, struct jit_extent *extent, struct jit_method **ret);
void jit_method_destroy(struct jit_method *method);

// Without its exception handlers.
uint32_t jit_method_body_size(const struct jit_method *method);
// Reads no memory.
struct unwind_rule jit_method_rule(const struct jit_method *method, uint64_t address, const struct code_point *point);
