// Function names by address, for one ELF file or for the kernel. Immutable once created, and wholly in memory.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "image/debug_file.h"

struct symtab;

struct symtab_entry {
	uint64_t start;
	uint64_t end;	    // Exclusive. Entries never overlap.
	const char *name;   // Most are still mangled: see demangle.h. Lives as long as the table.
	const char *module; // For the kernel, "vmlinux", "bpf" or a module's name; NULL for ELF.
};

// Takes names from .symtab, .dynsym, a debug file (by build id or .gnu_debuglink), MiniDebugInfo, the tables of Go and
// of NativeAOT, and the PLT. Addresses are offsets in the file. Borrows the descriptors for this call only. A stripped
// file gives an empty table.
MUST_CHECK int symtab_create_elf(int fd, const struct debug_search *search, struct symtab **ret, struct error *err);
// The .symtab of a debug file alone, by link-time address. Empty if it has none.
struct symtab *symtab_create_linked(int fd);
// Reads a file in the form of /proc/kallsyms. -EPERM, with the remedy, if its addresses are hidden.
MUST_CHECK int symtab_create_kernel(const char *path, struct symtab **ret, struct error *err);
// The same without the kernel's own functions.
MUST_CHECK int symtab_create_modules(const char *path, struct symtab **ret, struct error *err);
void symtab_destroy(struct symtab *tab);

// Whether a size limit left symbols out.
bool symtab_is_partial(const struct symtab *tab);
// In order of address. False past the last.
bool symtab_get(const struct symtab *tab, size_t index, struct symtab_entry *ret);
// False if no function covers the address.
bool symtab_find(const struct symtab *tab, uint64_t address, struct symtab_entry *ret);
