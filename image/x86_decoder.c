#include "image/x86_decoder.h"

#if defined(__x86_64__)
#include "base/alloc.h"

struct x86_decoder *x86_decoder_create(void)
{
	struct x86_decoder *decoder = xcalloc(1, sizeof(*decoder));
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) == CS_ERR_OK &&
	    cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
		decoder->instruction = cs_malloc(decoder->handle);
	return decoder;
}

void x86_decoder_destroy(struct x86_decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->instruction)
		cs_free(decoder->instruction, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

enum x86_flow x86_decode(struct x86_decoder *decoder, struct cursor code, uint64_t *ip, uint64_t *target)
{
	if (!decoder->instruction || code.overrun || !code.left ||
	    !cs_disasm_iter(decoder->handle, &code.pos, &code.left, ip, decoder->instruction))
		return FLOW_LOST;
	const cs_insn *instruction = decoder->instruction;
	const cs_x86_op *operand = instruction->detail->x86.operands;
	switch (instruction->id) {
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_RET:
		return instruction->detail->x86.op_count ? FLOW_LOST : FLOW_RETURN;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		return FLOW_LOST;
	default:
		if (!cs_insn_group(decoder->handle, instruction, CS_GRP_JUMP))
			return FLOW_NEXT;
		if (operand->type != X86_OP_IMM)
			return operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP ? FLOW_RETURN
											       : FLOW_LOST;
		*target = operand->imm;
		return instruction->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
	}
}
#endif
