// Finds the file that holds the symbols stripped from an ELF file. Both calls return a new descriptor, or -ENOENT.
#pragma once
#include "image/elf_file.h"
#include "symbolize/symtab.h"

// By build id, then by .gnu_debuglink. Only a file with a symbol table and the right build id or checksum counts.
int debug_file_find(const struct elf_file *file, const struct debug_search *search);
// Unpacks MiniDebugInfo (.gnu_debugdata) into memory.
int debug_file_unpack(const struct elf_file *file);
