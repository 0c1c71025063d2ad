// Internal to the trace model: finds a module's debug file, on this machine or through the symbol source, and reads it.
// A trace may name any path, so only regular files are opened, and only one with the module's id is used.
#pragma once
#include "symbolize/dwarf_reader.h"
#include "symbolize/portable_pdb.h"
#include "symbolize/symtab.h"
#include "trace/symbol_source.h"

// What came of the search for one module's file. Start with { .fd = -1 }.
struct debug_file {
	bool was_sought;
	char *origin;	 // Where it was found, or NULL.
	char *problem;	 // Why it gives no lines, or NULL.
	bool is_refused; // The problem is with a file that was at hand.

	struct portable_pdb *pdb;
	int fd; // Of an ELF file.
	struct symtab *symtab;
	struct dwarf_reader *dwarf;
};

void debug_file_free(struct debug_file *file);

// Each looks for the file when it is first called, and returns NULL if there is none.
const struct portable_pdb *debug_file_pdb(struct debug_file *file, const struct symbol_source *source,
					  const struct trace_assembly *assembly, const char *checksum);
// By link-time address.
const struct symtab *debug_file_symtab(struct debug_file *file, const struct symbol_source *source,
				       const struct trace_mapping *mapping);
// As dwarf_reader_find, but a failure gives no places and becomes the file's problem.
size_t debug_file_find_places(struct debug_file *file, const struct symbol_source *source,
			      const struct trace_mapping *mapping, uint64_t link_address,
			      struct dwarf_place places[DWARF_MAX_PLACES]);
