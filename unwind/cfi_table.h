// The call frame information of an ELF file, indexed by link-time address. A zeroed struct is an empty table.
#pragma once
#include <elfutils/libdw.h>

#include "image/elf_file.h"

// Where one frame description entry (FDE) applies.
struct cfi_range {
	uint64_t start;
	uint32_t size;
	uint32_t offset; // Of the entry, in the table's bytes.
};

struct cfi_table {
	struct buffer bytes;
	uint64_t vaddr;
	bool is_eh_frame; // Else .debug_frame.
	bool is_partial;
	struct cfi_range *ranges; // Sorted.
	size_t count;
};

// An FDE, with what it takes from its CIE.
struct cfi_entry {
	uint64_t start;
	uint64_t size;
	bool is_signal_frame;
	Dwarf_CIE cie;
	struct cursor instructions;
};

// Reads .eh_frame, or .debug_frame if that describes more functions. Damaged entries are left out.
void cfi_table_read(struct cfi_table *table, const struct elf_file *file);
void cfi_table_free(struct cfi_table *table);
// False if no entry covers the address.
bool cfi_table_find(const struct cfi_table *table, uint64_t vaddr, struct cfi_entry *ret);
