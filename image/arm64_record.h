// The ARM64 unwind record (.xdata), as the .NET JIT and crossgen2 emit it on Linux.
//
// A record is a header, a list of epilogues, and codes. Each code stands for one instruction: those of the prologue
// come last one first, and those of an epilogue in the order in which they run. An epilogue may share the prologue's.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "image/arm64_instruction.h"

#define ARM64_RECORD_MAX_SIZE (8 + 4 * UINT16_MAX + 4 * UINT8_MAX)

struct arm64_record {
	uint32_t length;	 // Of the function, in instructions.
	struct cursor scopes;	 // A word for each epilogue, in the order of the code.
	bool ends_in_epilogue;	 // Its only one, which then has no scope.
	uint32_t epilogue_index; // Where that one's codes start.
	struct cursor codes;
	size_t size; // Of all that. The address of an exception handler may follow.
};

enum arm64_operation {
	ARM64_OTHER, // It changes nothing but what `pushed` says.
	ARM64_ALLOCATE,
	ARM64_SAVE,	 // Of general registers.
	ARM64_SAVE_NEXT, // Of the pair that follows, in number and in place, that of the next code.
	ARM64_SET_FP,
	ARM64_END,
	ARM64_END_OF_OWN, // In a fragment of a function. The codes that follow are of the prologue that ran before.
};

struct arm64_code {
	enum arm64_operation operation;
	uint32_t pushed;       // The bytes by which the instruction lowers the stack pointer.
	uint32_t offset;       // From the lowered stack pointer, to the first register or to where x29 points.
	uint8_t first, second; // Registers. The second is 0 unless there are two.
};

// False if the bytes do not start with a whole record.
bool arm64_record_parse(struct cursor bytes, struct arm64_record *ret);
// False at the end of the bytes, and at a code that managed code cannot have.
bool arm64_record_next_code(struct cursor *codes, struct arm64_code *ret);

// A table of functions may hold, in place of a record's address, a word that describes a canonical prologue.
static inline bool arm64_record_is_packed(uint32_t word)
{
	return word & 3;
}

// Appends the record that a packed word stands for. If that is impossible, the record has only the length.
void arm64_record_unpack(uint32_t word, struct buffer *out);
