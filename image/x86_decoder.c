#include "image/x86_decoder.h"

#if defined(__x86_64__)
#include <pthread.h>

#include "base/alloc.h"

static struct x86_decoder *open_decoder(void)
{
	struct x86_decoder *decoder = xcalloc(1, sizeof(*decoder));
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) == CS_ERR_OK &&
	    cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK)
		decoder->instruction = cs_malloc(decoder->handle);
	return decoder;
}

// Capstone 4 fills and sorts its shared tables at their first use, without a lock.
static void prepare_tables(void)
{
	static const uint8_t add_to_eax[] = { 0x05, 1, 0, 0, 0 };
	const uint8_t *code = add_to_eax;
	struct x86_decoder *decoder = open_decoder();
	if (decoder->instruction)
		cs_disasm_iter(decoder->handle, &code, &(size_t){ sizeof(add_to_eax) }, &(uint64_t){ 0 },
			       decoder->instruction);
	x86_decoder_destroy(decoder);
}

struct x86_decoder *x86_decoder_create(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, prepare_tables);
	return open_decoder();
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
