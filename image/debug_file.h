// Finds the file that holds the symbols stripped from an ELF file. Both calls return a new descriptor, or -ENOENT.
#pragma once
#include "image/elf_file.h"

// Where an ELF file's separate debug file may be.
struct debug_search {
	const char *path;    // The stripped file's path, inside the roots.
	const int *root_fds; // Tried in order. Nothing outside them is opened.
	size_t root_count;
};

// Looks by build id, then by .gnu_debuglink. Only a file with a symbol table and the right build id or checksum counts.
int debug_file_find(const struct elf_file *file, const struct debug_search *search);
// Unpacks MiniDebugInfo (.gnu_debugdata) into memory.
int debug_file_unpack(const struct elf_file *file);
