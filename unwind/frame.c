#include "unwind/frame.h"

#include <string.h>

#include "base/macros.h"
#include "unwind/arch.h"

#define WORD sizeof(uint64_t)
#define BIT(number) (UINT64_C(1) << (number))

void frame_init(struct frame *frame, const struct capture *capture)
{
	*frame = (struct frame){ .capture = capture,
				 .ip = capture->ip,
				 .interrupted = true,
				 .sp_is_exact = true,
				 .known = BIT(REG_COUNT) - 1 };
	memcpy(frame->registers, capture->registers, sizeof(frame->registers));
}

bool frame_read(const struct frame *frame, uint64_t address, uint64_t *ret)
{
	const struct capture *capture = frame->capture;
	uint64_t offset = address - capture->registers[REG_SP];
	if (capture->stack_size < WORD || offset > capture->stack_size - WORD)
		return false;
	memcpy(ret, (const uint8_t *)capture->stack + offset, WORD);
	return true;
}

static bool read_register(const struct frame *frame, unsigned number, uint64_t *ret)
{
	if (number >= REG_COUNT || !(frame->known & BIT(number)))
		return false;
	*ret = frame->registers[number];
	return true;
}

static inline bool restore(const struct frame *frame, struct saved_register saved, unsigned number, uint64_t cfa,
			   uint64_t *ret)
{
	uint64_t base = cfa;
	if (saved.where == SAVED_SAME)
		return read_register(frame, number, ret);
	if (saved.where == SAVED_UNKNOWN || (saved.where == SAVED_AT_FP && !read_register(frame, REG_FP, &base)))
		return false;
	// Compilers leave the rule in force after an epilogue has popped the register.
	if (base + saved.offset < frame->registers[REG_SP])
		return frame->interrupted && read_register(frame, number, ret);
	return frame_read(frame, base + saved.offset, ret);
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
	return true;
}

bool frame_step(struct frame *frame, const struct unwind_rule *rule)
{
	if (!frame->sp_is_exact)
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
	frame->interrupted = false;
	frame->known = BIT(REG_SP) | (has_fp ? BIT(REG_FP) : 0) | (has_base ? BIT(REG_BASE) : 0);
	frame->registers[REG_SP] = cfa;
	frame->registers[REG_FP] = fp;
	frame->registers[REG_BASE] = base;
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
