// What the readers of an ELF file's symbol tables and of its PLT share.
#pragma once
#include "image/elf_file.h"
#include "symbolize/symtab_builder.h"

struct elf_symbols {
	struct buffer records; // Elf64_Sym
	struct buffer names;
};

// Empty if the file has no section of this type.
struct elf_symbols elf_symbols_read(const struct elf_file *file, uint32_t section_type);
void elf_symbols_free(struct elf_symbols *symbols);
// Without a version suffix; empty if the name is out of bounds.
struct cursor elf_symbols_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol);

// Takes a symbol whose start is a link-time address. Ignores it unless that is in the file's code.
void symtab_add_linked(struct symtab *tab, const struct elf_file *file, struct symbol symbol, struct cursor name);
// Adds "name@plt" for each stub.
void symtab_add_plt(struct symtab *tab, const struct elf_file *file, const struct elf_symbols *dynamic);
