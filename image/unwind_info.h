// The x86-64 UNWIND_INFO record, as the .NET JIT and crossgen2 emit it on Linux.
//
// A record is a header and a list of codes, each of which undoes one instruction of the prologue, last one first.
// A method entered by on-stack replacement lists the frame that it inherits too, as codes at prologue offset 0.
#pragma once
#include "base/cursor.h"

#define UNWIND_INFO_MAX_SIZE (4 + 256 * 2 + 12) // Header, codes, and the function that it is chained to.
#define UNWIND_FLAG_CHAINED 4

// RUNTIME_FUNCTION: a method's main body, one of its exception handlers, or its cold part.
struct runtime_function {
	uint32_t begin;
	uint32_t end;
	uint32_t unwind_info;
};

enum unwind_operation {
	UNWIND_PUSH_NONVOLATILE = 0,
	UNWIND_ALLOC_LARGE = 1,
	UNWIND_ALLOC_SMALL = 2,
	UNWIND_SET_FRAME_POINTER = 3,
	UNWIND_SAVE_NONVOLATILE = 4,
	UNWIND_SAVE_NONVOLATILE_FAR = 5,
	UNWIND_SAVE_XMM = 8,
	UNWIND_SAVE_XMM_FAR = 9,
	UNWIND_SET_FRAME_POINTER_LARGE = 11, // .NET's own, outside Windows.
};

struct unwind_info {
	uint8_t flags;
	uint8_t prologue_size;
	uint8_t frame_register;
	uint8_t frame_offset; // In units of 16 bytes.
	struct cursor codes;
};

struct unwind_code {
	uint8_t done_at; // The offset of the instruction after the one described.
	uint8_t operation;
	uint8_t x64_register;
	int64_t bytes;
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

// Reads a record's header and moves past its codes. False if the bytes are no unwind record.
bool unwind_info_parse(struct cursor *record, struct unwind_info *ret);
// False at the end of the codes; info->codes.overrun then tells whether they were malformed.
bool unwind_info_next_code(struct unwind_info *info, struct unwind_code *ret);

// The size of the header and codes at the start of the bytes; 0 if that is no unwind record.
size_t unwind_info_size(struct cursor record);
// Whether the record is chained: it describes cold code, which runs in the frame that *parent's prologue has set up.
bool unwind_info_parent(struct cursor record, struct runtime_function *parent);
// Copies a valid record to out, changed to say that its prologue is over from the first instruction on.
void unwind_info_copy_without_prologue(struct cursor record, uint8_t *out);
