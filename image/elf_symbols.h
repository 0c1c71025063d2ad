// One symbol table of an ELF file, .symtab or .dynsym, with its strings.
#pragma once
#include "image/elf_file.h"

struct elf_symbols {
	struct buffer records; // Elf64_Sym
	struct buffer names;
};

// Empty if the file has no section of this type.
struct elf_symbols elf_symbols_read(const struct elf_file *file, uint32_t section_type);
void elf_symbols_free(struct elf_symbols *symbols);
// Without a version suffix, and cut at 64 KB; empty if the name is out of bounds.
struct cursor elf_symbols_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol);
