// Names for functions of the .NET runtime, which ships stripped, from what it must know of itself to run: its tables of
// QCalls, FCalls and JIT helpers. Some other functions get a description in brackets, such as "[garbage collection]".
// Nothing rests on one build's addresses, and a table that fails its checks gives no names.
#pragma once
#include "base/ranges.h"
#include "symbolize/symtab.h"

// Tells the extent of the function at an offset of the file, from its unwind table.
struct function_finder {
	bool (*find)(const void *context, uint64_t offset, struct range *ret);
	const void *context;
};

// NULL unless the file is libcoreclr.so or a single-file app. Addresses are offsets in the file. The names of the JIT
// helpers come from the libclrjit.so beside it, which `search` (if not NULL) leads to.
struct symtab *clr_names_create(int fd, const struct debug_search *search, struct function_finder finder);
