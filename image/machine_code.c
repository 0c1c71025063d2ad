#include "image/machine_code.h"

#include "base/macros.h"

#if defined(__x86_64__)
#include "image/x86_decoder.h"

#define ENDBR64 0xfa1e0ff3
#define BND_PREFIX 0xf2
#define JMP_RELATIVE 0xe9
#define JMP_RIP_RELATIVE 0x25ff

uint64_t machine_code_plt_slot(struct cursor stub, uint64_t vaddr)
{
	const uint8_t *start = stub.pos;
	struct cursor ahead = stub;
	if (cursor_u32(&ahead) == ENDBR64)
		stub = ahead;
	ahead = stub;
	if (cursor_u8(&ahead) == BND_PREFIX)
		stub = ahead;
	uint16_t opcode = cursor_u16(&stub);
	int32_t distance = cursor_u32(&stub);
	return stub.overrun || opcode != JMP_RIP_RELATIVE ? 0 : vaddr + (stub.pos - start) + distance;
}

size_t machine_code_function_size(struct cursor code)
{
	struct x86_decoder *decoder = x86_decoder_create();
	uint64_t ip = 0, furthest_target = 0;
	for (bool ended = false; !ended;) {
		uint64_t start = ip, target = 0;
		enum x86_flow flow = x86_decode(decoder, cursor_at(code, start), &ip, &target);
		if (flow == FLOW_BRANCH && target < code.left)
			furthest_target = MAX(furthest_target, target);
		// A call counts as an exit, because it may never return.
		ended = ip == start || (flow != FLOW_NEXT && flow != FLOW_BRANCH && ip > furthest_target);
	}
	x86_decoder_destroy(decoder);
	return MAX(ip, 1);
}

uint64_t machine_code_jump_target(struct cursor code, uint64_t vaddr)
{
	uint64_t end = vaddr + code.left;
	struct cursor ahead = code;
	if (cursor_u32(&ahead) == ENDBR64)
		code = ahead;
	bool is_jump = cursor_u8(&code) == JMP_RELATIVE;
	int32_t distance = cursor_u32(&code);
	return is_jump && !code.overrun ? end - code.left + distance : 0;
}

size_t machine_code_taken_addresses(struct cursor code, uint64_t vaddr, uint64_t *addresses, size_t capacity)
{
	struct x86_decoder *decoder = x86_decoder_create();
	size_t count = 0;
	for (uint64_t ip = vaddr, target; count < capacity;) {
		uint64_t start = ip;
		x86_decode(decoder, cursor_at(code, ip - vaddr), &ip, &target);
		if (ip == start)
			break;
		const cs_x86_op *source = &decoder->instruction->detail->x86.operands[1];
		if (decoder->instruction->id == X86_INS_LEA && source->mem.base == X86_REG_RIP)
			addresses[count++] = ip + source->mem.disp;
	}
	x86_decoder_destroy(decoder);
	return count;
}

static bool keeps_arguments(const cs_insn *instruction)
{
	const cs_x86_op *first = instruction->detail->x86.operands;
	if (instruction->id == X86_INS_CMP || instruction->id == X86_INS_TEST)
		return true;
	return (instruction->id == X86_INS_MOV || instruction->id == X86_INS_LEA) && first->type == X86_OP_REG &&
	       (first->reg == X86_REG_RAX || first->reg == X86_REG_EAX || first->reg == X86_REG_R10 ||
		first->reg == X86_REG_R10D);
}

size_t machine_code_probe_offset(struct cursor code)
{
	struct x86_decoder *decoder = x86_decoder_create();
	struct cursor first = code;
	uint64_t ip = cursor_u32(&first) == ENDBR64 ? sizeof(uint32_t) : 0, start, target;
	enum x86_flow flow;
	do {
		start = ip;
		flow = x86_decode(decoder, cursor_at(code, start), &ip, &target);
	} while (flow == FLOW_NEXT && keeps_arguments(decoder->instruction));
	bool is_emulated = flow == FLOW_JUMP || flow == FLOW_BRANCH ||
			   (flow == FLOW_NEXT && decoder->instruction->id == X86_INS_PUSH);
	x86_decoder_destroy(decoder);
	return is_emulated ? start : 0;
}
#else
size_t machine_code_probe_offset(struct cursor code)
{
	(void)code;
	return 0;
}

static uint64_t page_of_adrp(uint32_t adrp, uint64_t vaddr)
{
	int64_t pages = (int32_t)((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) >> 11;
	return (vaddr & ~UINT64_C(0xfff)) + pages * 4096;
}

uint64_t machine_code_jump_target(struct cursor code, uint64_t vaddr)
{
	uint32_t branch = cursor_u32(&code);
	return branch >> 26 == 5 ? vaddr + ((int32_t)(branch << 6) >> 4) : 0;
}

// adrp xN, PAGE; add xM, xN, OFFSET
size_t machine_code_taken_addresses(struct cursor code, uint64_t vaddr, uint64_t *addresses, size_t capacity)
{
	uint64_t pages[32] = { 0 };
	size_t count = 0;
	for (; code.left >= sizeof(uint32_t) && count < capacity; vaddr += sizeof(uint32_t)) {
		uint32_t word = cursor_u32(&code);
		if ((word & 0x9f000000) == 0x90000000) {
			pages[word & 31] = page_of_adrp(word, vaddr);
		} else if ((word & 0xffc00000) == 0x91000000 && pages[word >> 5 & 31]) {
			addresses[count++] = pages[word >> 5 & 31] + (word >> 10 & 0xfff);
			pages[word & 31] = 0;
		}
	}
	return count;
}

// adrp x16, PAGE; ldr x17, [x16, OFFSET]
uint64_t machine_code_plt_slot(struct cursor stub, uint64_t vaddr)
{
	uint32_t adrp = cursor_u32(&stub);
	uint32_t ldr = cursor_u32(&stub);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return page_of_adrp(adrp, vaddr) + (ldr >> 10 & 0xfff) * 8;
}

size_t machine_code_function_size(struct cursor code)
{
	return MIN(code.left, sizeof(uint32_t));
}
#endif
