// How the readers of ELF files and of kallsyms fill a table: add symbols in any order, then finish.
#pragma once
#include "base/buffer.h"
#include "symbolize/symtab.h"

// Of several names for one address, the one whose binding comes first here is kept.
enum symbol_binding {
	SYMBOL_METHOD, // Of a NativeAOT program, which also has a C name for those that its runtime calls.
	SYMBOL_GLOBAL,
	SYMBOL_LOCAL,
	SYMBOL_LABEL,	 // Not marked as a function.
	SYMBOL_INFERRED, // From the code that leads to it.
	SYMBOL_BOUNDARY, // Only ends the symbol before it.
};

struct symtab_symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name;	    // An offset in the pool; symtab_add sets it.
	uint32_t module;    // From symtab_add_text, or 0.
	uint8_t binding;    // enum symbol_binding
	bool size_is_limit; // The true size is unknown: the symbol runs to the next one, but no further than `size`.
};

struct symtab {
	struct symtab_symbol *symbols;
	size_t count;
	size_t capacity;
	struct buffer pool;
	size_t checked_size; // Its size when the memory budget was last asked.
	bool is_partial;
};

struct symtab *symtab_begin(void);
// Returns the text's offset in the pool, or 0 if the pool is full. Long text is cut.
uint32_t symtab_add_text(struct symtab *tab, const char *text, size_t length);
// Does nothing once the table is full.
void symtab_add(struct symtab *tab, struct symtab_symbol symbol, const char *name, size_t length);
// Sorts, chooses between aliases and removes overlaps. It demangles the names that need a child process for that.
void symtab_finish(struct symtab *tab);
