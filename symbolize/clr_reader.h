// Internal to clr_names: what its sources of names share.
#pragma once
#include "image/arm64_instruction.h"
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

// The code is read a piece at a time. A zeroed struct stands before the first piece.
struct clr_piece {
	struct range range; // Where instructions are looked for. The bytes reach a little further, both ways.
	uint64_t bytes_start;
	struct buffer bytes;
};

// False, and the piece freed, past the last.
bool clr_next_piece(const struct clr_reader *reader, struct clr_piece *piece);

static inline struct cursor clr_piece_at(const struct clr_piece *piece, uint64_t address)
{
	return cursor_at(cursor_over(piece->bytes.data, piece->bytes.size),
			 MIN(address - piece->bytes_start, piece->bytes.size));
}

// The first byte of the piece's range behind `at` that has this value; 0 if there is none.
uint64_t clr_find_byte(const struct clr_piece *piece, uint64_t at, uint8_t value);
// The same for x86-64 code of this shape, which must start with three bytes.
uint64_t clr_find_shape(const struct clr_piece *piece, uint64_t at, const char *shape);

// Moves *at, which starts as 0, to the piece's next arm64 instruction. False past the last.
static inline bool clr_next_instruction(const struct clr_piece *piece, uint64_t *at, uint32_t *ret)
{
	*at = *at ? *at + ARM64_INSTRUCTION_SIZE : ALIGN_UP(piece->range.start, ARM64_INSTRUCTION_SIZE);
	struct cursor code = clr_piece_at(piece, *at);
	*ret = cursor_u32(&code);
	return *at < piece->range.end;
}

// Where the 32-bit displacement that lies at this address leads, if it ends its instruction.
static inline uint64_t clr_displaced(struct cursor code, uint64_t address)
{
	return address + sizeof(int32_t) + (int32_t)cursor_u32(&code);
}

static inline uint64_t clr_piece_displaced(const struct clr_piece *piece, uint64_t address)
{
	return clr_displaced(clr_piece_at(piece, address), address);
}

// Reads a few bytes of code into `out`.
struct cursor clr_read_code(const struct clr_reader *reader, uint64_t address, size_t size, struct buffer *out);

void clr_name_calls(struct clr_reader *reader);
// `jit` holds the JIT compiler.
void clr_name_helpers(struct clr_reader *reader, const struct elf_layout *jit);
void clr_name_landmarks(struct clr_reader *reader);
