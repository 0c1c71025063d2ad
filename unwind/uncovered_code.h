// The machine code of an ELF file that no call frame information covers. A zeroed struct holds none.
#pragma once
#include "unwind/cfi_table.h"
#include "unwind/go_rules.h"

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
	// V8's builtins, whose bytes are not kept. Following them would mislead, since they pop their arguments.
	uint64_t builtins_start, builtins_end;
	bool has_sought_builtins, is_partial;
};

// Keeps at most 4 MB. What does not fit is left out, and so is the code of `go`, which may be NULL.
void uncovered_code_read(struct uncovered_code *code, const struct elf_file *file, const struct cfi_table *covered,
			 const struct go_rules *go);
void uncovered_code_free(struct uncovered_code *code);

// NULL if no piece holds the address.
const struct uncovered_piece *uncovered_code_piece(const struct uncovered_code *code, uint64_t vaddr);
// The bytes from the address to the end of its piece; empty if no piece holds it.
struct cursor uncovered_code_at(const struct uncovered_code *code, uint64_t vaddr);
