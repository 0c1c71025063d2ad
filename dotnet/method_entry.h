// How a running .NET 8 or later calls a method, read from the runtime's own structures on x86-64.
//
// Their layout is no contract, so each finding is checked against a pointer or a token that must lead back. What fails
// the checks is not found. Nothing is written, and any bytes are safe to read.
#pragma once
#include "unwind/jit_method.h"

struct runtime_memory {
	memory_reader *read;
	void *context;
	unsigned version; // The major one.
};

// The address of a module's table of methods by row, or 0. A module's id is its address.
uint64_t method_table_find(const struct runtime_memory *memory, uint64_t module_id, uint32_t row_count);
// The method's id, which is its MethodDesc; 0 until its type is loaded.
uint64_t method_id_find(const struct runtime_memory *memory, uint64_t table, uint32_t row);

struct method_entry {
	// Every call reads this word, through all compilations. 0 for a virtual method, for one that is compiled only
	// once, and until a caller is compiled.
	uint64_t cell;
	uint64_t compiler_stub; // Where the cell points while the runtime has to compile the method or count its calls.
	uint64_t runtime_code;	// Where that leads, in the runtime's own code.
	uint64_t code;		// Where a call ends up now, or 0. It may be a stub of an unknown kind.
	bool has_run;
	bool is_tiered;
	bool is_never_inlined;
};

// False if it cannot be read.
bool method_entry_read(const struct runtime_memory *memory, uint64_t method_id, struct method_entry *ret);

// The methods into which the JIT has inlined it, since the process started. Returns how many it has stored.
size_t method_inliners_find(const struct runtime_memory *memory, uint64_t module_id, uint64_t method_id, uint64_t *ids,
			    size_t max_count);
