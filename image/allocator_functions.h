// Finds the functions of the C library's allocator in an ELF file, and where to probe each.
#pragma once
#include "bpf/native_records.h"
#include "image/elf_file.h"

#define MAX_ALLOCATOR_FUNCTIONS 12

struct allocator_function {
	uint64_t offset; // Of the instruction to probe, in the file.
	union native_probe probe;
};

// Those that free come first, and one with several names comes once. Returns 0 unless it has both malloc and free.
size_t allocator_functions_find(const struct elf_file *file, struct allocator_function ret[MAX_ALLOCATOR_FUNCTIONS]);
