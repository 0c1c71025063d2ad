// An ELF file as the loader would lay it out at address 0, so that the tables of pointers in it can be followed.
// Code and unwind tables are most of a file. They read as zeros here, and take no memory.
#pragma once
#include "image/elf_file.h"

struct elf_layout {
	const struct elf_file *file; // Borrowed.
	uint8_t *bytes;		     // By link-time address. Pointers to other files are 0.
	uint64_t size;
	uint64_t code_start, code_end; // Of the largest executable segment.
	uint64_t data_start;	       // Of the first writable one.
};

// An empty layout if the file is huge or damaged, or if memory is short.
struct elf_layout elf_layout_read(const struct elf_file *file);
// Also serves as a CLEANUP guard.
void elf_layout_free(struct elf_layout *layout);

// Empty outside the layout.
static inline struct cursor elf_layout_at(const struct elf_layout *layout, uint64_t address)
{
	return cursor_at(cursor_over(layout->bytes, layout->size), MIN(address, layout->size));
}

// 0 outside the layout.
static inline uint64_t elf_layout_word(const struct elf_layout *layout, uint64_t address)
{
	struct cursor c = elf_layout_at(layout, address);
	return cursor_u64(&c);
}

static inline bool elf_layout_is_code(const struct elf_layout *layout, uint64_t address)
{
	return address >= layout->code_start && address < layout->code_end;
}

// Empty in code, unless the file has one segment for its code and its constants.
static inline struct cursor elf_layout_constant_at(const struct elf_layout *layout, uint64_t address)
{
	return elf_layout_at(layout,
			     layout->code_start && elf_layout_is_code(layout, address) ? layout->size : address);
}

// The text that the word at this address points to, if it is a short one of letters, digits, dots and underscores.
// Otherwise NULL.
const char *elf_layout_identifier(const struct elf_layout *layout, uint64_t address);
