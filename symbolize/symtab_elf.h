// What the readers of an ELF file's symbol tables and of its PLT share.
#pragma once
#include "image/elf_symbols.h"
#include "symbolize/symtab_builder.h"

// Takes a symbol whose start is a link-time address. Ignores it unless that is in the file's code.
void symtab_add_linked(struct symtab *tab, const struct elf_file *file, struct symtab_symbol symbol,
		       struct cursor name);
// Adds "name@plt" for each stub.
void symtab_add_plt(struct symtab *tab, const struct elf_file *file, const struct elf_symbols *dynamic);
// Gives the implementations of each IFUNC, and the body of a vDSO function, the exported name.
void symtab_add_indirect(struct symtab *tab, const struct elf_file *file, const struct elf_symbols *dynamic);
// Adds the methods that a NativeAOT program's own metadata names. Does nothing for any other file.
void symtab_add_aot_methods(struct symtab *tab, const struct elf_file *file);
