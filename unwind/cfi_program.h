// The instructions of an FDE that make one of its rows. They are vetted, and those that move on or that a later one
// undoes are left out. So the rows of most functions have the same few programs.
#pragma once
#include "unwind/cfi_table.h"

struct cfi_program {
	struct buffer instructions; // First the CIE's.
	size_t initial_size;
	uint64_t end_vaddr; // Of the row.
};

// The entry must cover vaddr. False if it is damaged.
bool cfi_program_read(struct cfi_program *program, const struct cfi_entry *entry, uint64_t vaddr);

static inline void cfi_program_free(struct cfi_program *program)
{
	buffer_free(&program->instructions);
}
