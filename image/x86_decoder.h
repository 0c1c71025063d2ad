// Decodes x86-64 instructions with Capstone, and tells where each one passes control. Built on x86-64 only.
#pragma once
#include <capstone/capstone.h>

#include "base/cursor.h"

struct x86_decoder {
	csh handle;
	cs_insn *instruction; // The last one decoded, with its operands. NULL if Capstone did not start.
};

enum x86_flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, // To the target, or to the next instruction.
	FLOW_RETURN, // Or a tail call through the GOT.
	FLOW_LOST,   // A trap, a computed jump, or bytes that are no instruction.
};

struct x86_decoder *x86_decoder_create(void);
void x86_decoder_destroy(struct x86_decoder *decoder);

// Decodes the instruction at the start of `code`, whose address is *ip, and moves *ip past it. Sets *target for a jump
// or a branch. Bytes that are no instruction give FLOW_LOST and leave *ip as it was.
enum x86_flow x86_decode(struct x86_decoder *decoder, struct cursor code, uint64_t *ip, uint64_t *target);
