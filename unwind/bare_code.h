// The machine code of an ELF file that no call frame information covers. A zeroed struct holds none.
#pragma once
#include "unwind/cfi_table.h"

struct code_piece {
	uint64_t vaddr;
	struct buffer bytes;
};

struct bare_code {
	struct code_piece *pieces; // Sorted.
	size_t count;
	size_t capacity;
	size_t total_size;
	uint64_t entry_point;
	bool is_partial;
};

// Keeps at most 4 MB. What does not fit is left out.
void bare_code_read(struct bare_code *code, const struct elf_file *file, const struct cfi_table *covered);
void bare_code_free(struct bare_code *code);

// NULL if the address is in none.
const struct code_piece *bare_code_piece(const struct bare_code *code, uint64_t vaddr);
// From the address to the end of its piece; empty if it is in none.
struct cursor bare_code_at(const struct bare_code *code, uint64_t vaddr);
