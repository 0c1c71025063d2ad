#include "unwind/frame.h"

#include <string.h>

#include "base/macros.h"
#include "unwind/arch.h"

#define WORD sizeof(uint64_t)
#define BIT(number) (UINT64_C(1) << (number))

void frame_init(struct frame *frame, const struct capture *capture)
{
	*frame = (struct frame){ .capture = capture,
				 .stack = { capture->registers[REG_SP], capture->stack, capture->stack_size },
				 .ip = capture->ip,
				 .interrupted = true,
				 .sp_is_exact = true,
				 .known = BIT(REG_COUNT) - 1 };
	memcpy(frame->registers, capture->registers, sizeof(frame->registers));
}

static inline bool read_copy(struct stack_copy copy, uint64_t address, uint64_t *ret)
{
	uint64_t offset = address - copy.address;
	if (copy.size < WORD || offset > copy.size - WORD)
		return false;
	memcpy(ret, copy.bytes + offset, WORD);
	return true;
}

bool frame_read(const struct frame *frame, uint64_t address, uint64_t *ret)
{
	const struct capture *capture = frame->capture;
	if (read_copy(frame->stack, address, ret))
		return true;
	struct stack_copy red_zone = { capture->registers[REG_SP] - RED_ZONE_SIZE, capture->red_zone, RED_ZONE_SIZE };
	return red_zone.bytes && read_copy(red_zone, address, ret);
}

static bool read_register(const struct frame *frame, unsigned number, uint64_t *ret)
{
	if (number >= REG_COUNT || !(frame->known & BIT(number)))
		return false;
	*ret = frame->registers[number];
	return true;
}

bool frame_read_register(const struct frame *frame, unsigned number, uint64_t *ret)
{
	if (number == REG_IP)
		*ret = frame->ip;
	return number == REG_IP || read_register(frame, number, ret);
}

static inline bool read_saved(const struct frame *frame, uint64_t address, unsigned number, uint64_t *ret)
{
	uint64_t sp = frame->registers[REG_SP];
	if (address >= sp)
		return read_copy(frame->stack, address, ret);
	// Either a leaf has saved the register in the red zone, or an epilogue has popped it and left the rule in
	// force.
	return frame->interrupted && ((address + RED_ZONE_SIZE >= sp && frame_read(frame, address, ret)) ||
				      read_register(frame, number, ret));
}

static inline bool restore(const struct frame *frame, struct saved_register saved, unsigned number, uint64_t cfa,
			   uint64_t *ret)
{
	uint64_t base = cfa;
	if (saved.where == SAVED_SAME)
		return read_register(frame, number, ret);
	if (saved.where == SAVED_UNKNOWN || (saved.where == SAVED_AT_FP && !read_register(frame, REG_FP, &base)))
		return false;
	return read_saved(frame, base + saved.offset, number, ret);
}

bool frame_enter_interrupted_stack(struct frame *frame, uint64_t address)
{
	const struct capture *capture = frame->capture;
	if (address - capture->interrupted_address >= capture->interrupted_size ||
	    frame->stack.bytes == capture->interrupted_stack)
		return false;
	frame->stack = (struct stack_copy){ capture->interrupted_address, capture->interrupted_stack,
					    capture->interrupted_size };
	return true;
}

static bool step_out_of_signal(struct frame *frame)
{
	static const uint8_t order[] = { SIGNAL_REGISTERS };
	uint64_t values[REG_COUNT + 1], saved = frame->registers[REG_SP] + SIGNAL_REGISTERS_OFFSET;
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (!frame_read(frame, saved + i * WORD, &values[order[i]]))
			return false;
	memcpy(frame->registers, values, sizeof(frame->registers));
	frame->ip = values[REG_IP];
	frame->known = BIT(REG_COUNT) - 1;
	frame->interrupted = true;
	frame_enter_interrupted_stack(frame, values[REG_SP]);
	return true;
}

bool frame_step(struct frame *frame, const struct unwind_rule *rule)
{
	if (!frame_suits_rule(frame, rule))
		return false;
	if (rule->kind == RULE_SIGNAL)
		return step_out_of_signal(frame);

	uint64_t cfa, return_address, fp = 0, base = 0;
	if ((rule->kind != RULE_OFFSET && rule->kind != RULE_DEREF) || !read_register(frame, rule->cfa_register, &cfa))
		return false;
	cfa += rule->cfa_offset;
	if (rule->kind == RULE_DEREF) {
		if (!frame_read(frame, cfa, &cfa))
			return false;
		cfa += rule->cfa_addend;
	}
	// Only an interrupted function can have left the stack as its caller had it.
	if (cfa + frame->interrupted <= frame->registers[REG_SP] ||
	    !restore(frame, rule->return_address, REG_RA, cfa, &return_address))
		return false;
	bool has_fp = restore(frame, rule->fp, REG_FP, cfa, &fp);
	bool has_base = restore(frame, rule->base, REG_BASE, cfa, &base);

	frame->ip = return_address & CODE_ADDRESS_MASK;
	// No call pushes a return address beneath a red zone. .NET puts the address of a fault there, in the frame that
	// it makes up to leave the signal stack.
	frame->interrupted = !HAS_LINK_REGISTER && rule->return_address.where == SAVED_AT_CFA &&
			     rule->return_address.offset < -RED_ZONE_SIZE;
	frame->sp_is_exact = true;
	frame->known = BIT(REG_SP) | (has_fp ? BIT(REG_FP) : 0) | (has_base ? BIT(REG_BASE) : 0);
	frame->registers[REG_SP] = cfa;
	frame->registers[REG_FP] = fp;
	frame->registers[REG_BASE] = base;
	return true;
}

bool frame_step_by_row(struct frame *frame, const struct cfi_row *row)
{
	uint64_t cfa, values[ROW_COLUMNS] = { 0 }, known = 0;
	if (!frame->sp_is_exact || !cfi_row_evaluate(row, row->cfa, frame, NULL, &cfa))
		return false;
	for (unsigned i = 0; i < ROW_COLUMNS; i++) {
		uint64_t *value = &values[i];
		if (row->unchanged & BIT(i)
			    ? read_register(frame, i, value)
			    : cfi_row_evaluate(row, row->columns[i], frame, &cfa, value) &&
				      (!row->columns[i].is_address || read_saved(frame, *value, i, value)))
			known |= BIT(i);
	}
	if (!(known & BIT(row->return_column)) || !(known & BIT(REG_SP)))
		return false;
	// A function that holds its return address in a register, as vfork does, may have no frame at all.
	uint64_t return_address = values[row->return_column] & CODE_ADDRESS_MASK, sp = frame->registers[REG_SP];
	if (values[REG_SP] < sp || (values[REG_SP] == sp && return_address == frame->ip))
		return false;
	frame->ip = return_address;
	frame->interrupted = row->is_signal_frame;
	frame->known = known & ~BIT(REG_RA) & ~BIT(REG_IP); // The call has overwritten a link register.
	memcpy(frame->registers, values, sizeof(frame->registers));
	return true;
}

bool frame_step_by_pointer(struct frame *frame)
{
	uint64_t record, fp, return_address;
	if (!read_register(frame, REG_FP, &record) || record < frame->registers[REG_SP] || record % WORD ||
	    !frame_read(frame, record, &fp) || !frame_read(frame, record + WORD, &return_address))
		return false;
	frame->ip = return_address & CODE_ADDRESS_MASK;
	frame->interrupted = false;
	frame->sp_is_exact = !HAS_LINK_REGISTER;
	frame->known = BIT(REG_SP) | BIT(REG_FP);
	frame->registers[REG_SP] = record + 2 * WORD;
	frame->registers[REG_FP] = fp;
	return true;
}
