// Internal to clr_names: what its sources of names share.
#pragma once
#include "image/elf_layout.h"
#include "symbolize/clr_names.h"
#include "symbolize/symtab_builder.h"

// All addresses here are link-time ones.
struct clr_reader {
	struct elf_layout layout;
	uint64_t to_offset; // Add it to an address of code.
	struct function_finder finder;
	struct symtab *names;
};

// The function that holds the address; an empty range if there is none.
struct range clr_function_at(const struct clr_reader *reader, uint64_t address);
// Does nothing unless a function starts there.
void clr_name_function(struct clr_reader *reader, uint64_t start, const char *name, enum symbol_binding binding);

// The first place from `from` on where x86-64 code has this shape, which must start with a byte; 0 if there is none.
uint64_t clr_find_shape(const struct clr_reader *reader, uint64_t from, const char *shape);
// Where the 32-bit displacement at this address leads, if it ends its instruction.
uint64_t clr_displaced(const struct clr_reader *reader, uint64_t address);

void clr_name_calls(struct clr_reader *reader);
// `jit` holds the JIT compiler.
void clr_name_helpers(struct clr_reader *reader, const struct elf_layout *jit);
void clr_name_landmarks(struct clr_reader *reader);
