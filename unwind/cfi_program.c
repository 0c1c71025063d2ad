#include "unwind/cfi_program.h"

#include <dwarf.h>

#define MAX_INSTRUCTIONS_SIZE (256 << 10)
#define USUAL_PROGRAM_SIZE 128
#define MAX_REGISTER 127
#define MAX_REMEMBERED_STATES 64
#define PRIMARY_OPCODE 0xc0

// An instruction's operands: a digit is that many bytes, r a register, n a LEB128 number, b a block. NULL for an opcode
// that is refused.
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_GNU_window_save] = "", // On arm64, negate_ra_state.
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};
	if (opcode & PRIMARY_OPCODE)
		return (opcode & PRIMARY_OPCODE) == DW_CFA_offset ? "n" : "";
	return operands[opcode];
}

static void skip_operands(struct cursor *c, const char *operand)
{
	for (; *operand; operand++) {
		if (*operand == 'r')
			c->overrun |= cursor_u8(c) > MAX_REGISTER;
		else if (*operand == 'n')
			cursor_varint(c);
		else
			cursor_skip(c, *operand == 'b' ? cursor_varint(c) : (uint64_t)(*operand - '0'));
	}
}

struct cfa_state {
	bool is_expression;
	struct cursor offset; // The LEB128 number that last gave it.
};

// DWARF allows DW_CFA_def_cfa_register only while the CFA is no expression, and libdw insists. But libgcrypt has it
// after one, and libgcc then takes the earlier offset. So that becomes DW_CFA_def_cfa.
static void put_instruction(struct buffer *out, const uint8_t *start, size_t size, struct cfa_state *state)
{
	uint8_t opcode = *start;
	if (opcode == DW_CFA_def_cfa_register && state->is_expression && state->offset.left) {
		buffer_put(out, (const uint8_t[]){ DW_CFA_def_cfa, start[1] }, 2);
		buffer_put(out, state->offset.pos, state->offset.left);
		state->is_expression = false;
		return;
	}
	buffer_put(out, start, size);
	if (opcode == DW_CFA_def_cfa)
		*state = (struct cfa_state){ .offset = cursor_over(start + 2, size - 2) };
	else if (opcode == DW_CFA_def_cfa_offset)
		state->offset = cursor_over(start + 1, size - 1);
	else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		*state = (struct cfa_state){ 0 };
	else if (opcode == DW_CFA_def_cfa_expression)
		state->is_expression = true;
}

// False unless the instruction moves on to the next row.
static bool read_advance(const uint8_t *start, size_t size, uint64_t *ret)
{
	*ret = *start & ~PRIMARY_OPCODE;
	if ((*start & PRIMARY_OPCODE) == DW_CFA_advance_loc)
		return true;
	if (*start < DW_CFA_advance_loc1 || *start > DW_CFA_advance_loc4)
		return false;
	*ret = 0;
	memcpy(ret, start + 1, size - 1);
	return true;
}

// Stops where the rows have moved on by more than `last_step`, and gives that step in *end_step.
static bool put_instructions(struct buffer *out, struct cursor c, struct cfa_state *state, uint64_t last_step,
			     uint64_t *end_step)
{
	struct {
		struct cfa_state state;
		size_t size;
	} remembered[MAX_REMEMBERED_STATES];
	if (c.left > MAX_INSTRUCTIONS_SIZE)
		return false;
	size_t depth = 0;
	for (uint64_t step = 0, advance; c.left;) {
		const uint8_t *start = c.pos;
		uint8_t opcode = cursor_u8(&c);
		const char *operands = operands_of(opcode);
		if (!operands)
			return false;
		skip_operands(&c, operands);
		if (c.overrun)
			return false;
		if (read_advance(start, c.pos - start, &advance)) {
			step += advance;
			if (step > last_step) {
				*end_step = step;
				break;
			}
		} else if (opcode == DW_CFA_remember_state) {
			if (depth == MAX_REMEMBERED_STATES)
				return false;
			remembered[depth].state = *state;
			remembered[depth++].size = out->size;
		} else if (opcode == DW_CFA_restore_state) {
			if (!depth)
				return false;
			*state = remembered[--depth].state;
			out->size = remembered[depth].size;
		} else if (opcode != DW_CFA_nop && opcode != DW_CFA_GNU_args_size) {
			put_instruction(out, start, c.pos - start, state);
		}
	}
	return true;
}

bool cfi_program_read(struct cfi_program *program, const struct cfi_entry *entry, uint64_t vaddr)
{
	const Dwarf_CIE *cie = &entry->cie;
	struct cursor initial =
		cursor_over(cie->initial_instructions, cie->initial_instructions_end - cie->initial_instructions);
	uint64_t step_size = cie->code_alignment_factor, end_step = entry->size;
	struct cfa_state state = { 0 };
	buffer_reserve(&program->instructions, USUAL_PROGRAM_SIZE);
	if (!step_size || step_size > UINT8_MAX ||
	    !put_instructions(&program->instructions, initial, &state, UINT64_MAX, &end_step))
		return false;
	program->initial_size = program->instructions.size;
	if (!put_instructions(&program->instructions, entry->instructions, &state, (vaddr - entry->start) / step_size,
			      &end_step))
		return false;
	program->end_vaddr = entry->start + MIN(end_step * step_size, entry->size);
	return true;
}
