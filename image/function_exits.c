#include "image/function_exits.h"

#if defined(__x86_64__)
#include "base/macros.h"
#include "image/x86_decoder.h"

#define REX_W 8
#define VEX3 0xc4
#define VEX2 0xc5
#define EVEX 0x62
#define MAP_WITH_IMMEDIATE 3

// Capstone 4 lacks many instructions of AVX-512. None of those branches, so their length is enough. Else it is 1.
static size_t unknown_length(struct cursor code)
{
	struct cursor c = code;
	uint8_t prefix = cursor_u8(&c), first = cursor_u8(&c), map = prefix == VEX2 ? 1 : first & 7;
	if (prefix != VEX2 && prefix != VEX3 && prefix != EVEX)
		return 1;
	cursor_skip(&c, prefix == EVEX ? 2 : prefix == VEX3);
	uint8_t opcode = cursor_u8(&c), modrm = cursor_u8(&c), mode = modrm >> 6, base = modrm & 7;
	if (mode != 3 && base == 4)
		base = cursor_u8(&c) & 7;
	cursor_skip(&c, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
	cursor_skip(&c,
		    map == MAP_WITH_IMMEDIATE || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
							       (opcode >= 0xc4 && opcode <= 0xc6))));
	return c.overrun ? 1 : code.left - c.left;
}

// 1 if the instruction builds a frame, -1 if it takes one down.
static int frame_change(const cs_insn *instruction)
{
	const cs_x86_op *first = instruction->detail->x86.operands;
	bool sets_sp = first->type == X86_OP_REG && first->reg == X86_REG_RSP;
	if (instruction->id == X86_INS_PUSH || (instruction->id == X86_INS_SUB && sets_sp))
		return 1;
	return -(instruction->id == X86_INS_POP || instruction->id == X86_INS_LEAVE ||
		 ((instruction->id == X86_INS_ADD || instruction->id == X86_INS_LEA) && sets_sp));
}

// A switch jumps through a table, or to the sum of a table's entry and its base.
static bool is_switch(const cs_insn *jump, unsigned previous_id)
{
	const cs_x86_op *target = jump->detail->x86.operands;
	if (jump->detail->x86.rex & REX_W) // .NET marks a tail call so.
		return false;
	return target->type == X86_OP_MEM ? target->mem.index != X86_REG_INVALID : previous_id == X86_INS_ADD;
}

static void add_exit(struct function_exits *exits, uint64_t address)
{
	if (exits->count < MAX_KEPT_EXITS)
		exits->addresses[exits->count] = address;
	exits->count++;
}

struct function_exits function_exits_find(struct cursor code, uint64_t address)
{
	struct function_exits returns = { 0 }, tail_calls = { 0 };
	struct x86_decoder *decoder = x86_decoder_create();
	const cs_insn *instruction = decoder->instruction;
	bool has_frame = false, is_in_epilogue = false;
	unsigned previous_id = X86_INS_INVALID;
	for (uint64_t ip = address; ip - address < code.left;) {
		uint64_t start = ip, target = 0;
		struct cursor rest = cursor_at(code, ip - address);
		enum x86_flow flow = x86_decode(decoder, rest, &ip, &target);
		if (ip == start) {
			ip += unknown_length(rest);
			continue;
		}
		returns.jumps_to_entry |= (flow == FLOW_JUMP || flow == FLOW_BRANCH) && target == address;
		bool may_leave = flow == FLOW_JUMP ? target - address >= code.left
						   : instruction->id == X86_INS_JMP &&
							     (is_in_epilogue || !is_switch(instruction, previous_id));
		// With its frame in place, a function jumps only to a cold part of its own.
		if (instruction->id == X86_INS_RET)
			add_exit(&returns, start);
		else if (may_leave && (is_in_epilogue || !has_frame))
			add_exit(&tail_calls, start);
		int change = frame_change(instruction);
		has_frame |= change > 0;
		is_in_epilogue = flow == FLOW_NEXT && (change < 0 || (is_in_epilogue && !change));
		previous_id = instruction->id;
	}
	x86_decoder_destroy(decoder);
	for (size_t i = 0; i < tail_calls.count; i++)
		add_exit(&returns, tail_calls.addresses[MIN(i, MAX_KEPT_EXITS - 1)]);
	return returns;
}
#else
struct function_exits function_exits_find(struct cursor code, uint64_t address)
{
	(void)code, (void)address;
	return (struct function_exits){ 0 };
}
#endif
