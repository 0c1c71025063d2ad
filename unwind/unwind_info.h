// The x86-64 UNWIND_INFO record, as the .NET JIT and crossgen2 emit it on Linux.
#pragma once
#include "base/cursor.h"
#include "unwind/managed_unwind.h"

#define UNWIND_INFO_MAX_SIZE (4 + 256 * 2 + 12) // Header, codes, and the function that it is chained to.

// RUNTIME_FUNCTION: a method's main body, one of its exception handlers, or its cold part.
struct runtime_function {
	uint32_t begin;
	uint32_t end;
	uint32_t unwind_info;
};

// Where an instruction lies, in bytes from the first instruction of its function.
struct function_position {
	int64_t offset;
	// A direct jump that leaves this range is a tail call.
	int64_t method_begin;
	int64_t method_end;
};

static inline struct runtime_function runtime_function_parse(struct cursor *c)
{
	struct runtime_function function;
	function.begin = cursor_u32(c);
	function.end = cursor_u32(c);
	function.unwind_info = cursor_u32(c);
	return function;
}

// The last of the sorted functions that begins at or below rva, or NULL.
const struct runtime_function *runtime_function_at_or_below(const struct runtime_function *functions, size_t count,
							    uint64_t rva);

// The size of the header and codes at the start of info; 0 if that is no unwind record.
size_t unwind_info_size(struct cursor info);
// Whether the record is that of cold code, which runs in the finished frame of *parent.
bool unwind_info_parent(struct cursor info, struct runtime_function *parent);
// Copies a valid record to out, changed to say that its prologue is over from the first instruction on.
void unwind_info_copy_as_finished(struct cursor info, uint8_t *out);

struct unwind_rule unwind_info_rule(struct cursor info, const struct function_position *position,
				    const struct code_point *point);
