// The table of functions that Go 1.18 and later puts into every program, and that stripping leaves: its pclntab.
#pragma once
#include "image/elf_file.h"

struct go_table {
	struct buffer bytes;
	struct cursor names, programs, functions;
	size_t count;
	uint64_t text; // The link-time address from which the functions' starts count.
	size_t flags_offset;
};

struct go_function {
	uint64_t start; // A link-time address.
	uint32_t size;	// With the padding behind it.
	const char *name;
	bool is_root, sets_stack_pointer;
	// Gives the frame's size at each instruction. It starts here, and marks its own end. Empty for C code.
	struct cursor frame_sizes;
};

// An empty table unless it is a Go program.
struct go_table go_table_read(const struct elf_file *file);
// Also serves as a CLEANUP guard.
void go_table_free(struct go_table *table);
// False if that entry is damaged. The pointers live as long as the table.
bool go_table_function(const struct go_table *table, size_t index, struct go_function *ret);
