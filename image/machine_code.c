#include "image/machine_code.h"

#include "base/macros.h"

#if defined(__x86_64__)
#include "image/x86_decoder.h"

#define ENDBR64 0xfa1e0ff3
#define BND_PREFIX 0xf2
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
#else
// adrp x16, PAGE; ldr x17, [x16, OFFSET]
uint64_t machine_code_plt_slot(struct cursor stub, uint64_t vaddr)
{
	uint32_t adrp = cursor_u32(&stub);
	uint32_t ldr = cursor_u32(&stub);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int32_t)((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) >> 11;
	return (vaddr & ~UINT64_C(0xfff)) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
}

size_t machine_code_function_size(struct cursor code)
{
	return MIN(code.left, sizeof(uint32_t));
}
#endif
