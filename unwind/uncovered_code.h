// The machine code of an ELF file that no call frame information covers. A zeroed struct holds none.
#pragma once
#include "unwind/cfi_table.h"

struct uncovered_piece {
	uint64_t vaddr;
	struct buffer bytes;
};

struct uncovered_code {
	struct uncovered_piece *pieces; // Sorted.
	size_t count;
	size_t capacity;
	size_t total_size;
	uint64_t entry_point;
	bool is_partial;
};

// Keeps at most 4 MB. What does not fit is left out.
void uncovered_code_read(struct uncovered_code *code, const struct elf_file *file, const struct cfi_table *covered);
void uncovered_code_free(struct uncovered_code *code);

// NULL if no piece holds the address.
const struct uncovered_piece *uncovered_code_piece(const struct uncovered_code *code, uint64_t vaddr);
// The bytes from the address to the end of its piece; empty if no piece holds it.
struct cursor uncovered_code_at(const struct uncovered_code *code, uint64_t vaddr);
