// The names that a NativeAOT program keeps of its methods, for its own stack traces and for reflection.
#pragma once
#include "base/cursor.h"

enum aot_table {
	AOT_METADATA,
	AOT_STACK_TRACE_MAP, // Leaves out the methods that the invoke map has.
	AOT_INVOKE_MAP,
	AOT_TYPE_MAP,
	AOT_FIXUPS, // Pointers, to which those two maps refer by number.
	AOT_TABLE_COUNT
};

struct aot_tables {
	uint16_t major_version, minor_version; // Of the ReadyToRun header.
	struct cursor bytes[AOT_TABLE_COUNT];  // Empty if the program lacks one.
	uint64_t vaddrs[AOT_TABLE_COUNT];
};

// The name has the form that aot_name.h describes, without type arguments and overload numbers. For a method of a
// struct, the address may be that of a stub that unboxes the struct and jumps to the method.
typedef void aot_method_fn(void *context, uint64_t vaddr, struct cursor name);

// Skips what is malformed, and gives nothing for a version other than those of .NET 8, 9 and 10.
void aot_metadata_list_methods(const struct aot_tables *tables, aot_method_fn *found, void *context);
