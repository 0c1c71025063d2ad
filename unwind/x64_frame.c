#include "unwind/x64_frame.h"

#include <stdlib.h>

#define WORD_SIZE 8
#define MAX_FRAME_SIZE (1 << 26) // Fits struct saved_register.

#if defined(__x86_64__)
#define RULES_APPLY true
#else
#define RULES_APPLY false
#endif

enum {
	REX_W = 0x08,
	OP_POP = 0x58,
	OP_RET = 0xc3,
	OP_JMP_REL32 = 0xe9,
	OP_JMP_REL8 = 0xeb,
	OP_GROUP_5 = 0xff,
	GROUP_5_JMP = 4,
	MODE_REGISTER = 3,
};

void x64_frame_restore(struct x64_frame *frame, unsigned x64_register, int64_t at)
{
	if (x64_register == X64_RBP) {
		frame->fp_saved = true;
		frame->fp_at = at;
	} else if (x64_register == X64_RBX) {
		frame->base_saved = true;
		frame->base_at = at;
	}
}

void x64_frame_pop(struct x64_frame *frame, unsigned x64_register)
{
	x64_frame_restore(frame, x64_register, frame->top);
	frame->top += WORD_SIZE;
}

static struct saved_register saved_at(bool saved, int64_t from_cfa)
{
	if (!saved)
		return (struct saved_register){ .where = SAVED_SAME };
	if (llabs(from_cfa) > MAX_FRAME_SIZE)
		return (struct saved_register){ .where = SAVED_UNKNOWN };
	return (struct saved_register){ .where = SAVED_AT_CFA, .offset = from_cfa };
}

struct unwind_rule x64_frame_rule(const struct x64_frame *frame)
{
	int64_t cfa = frame->top + WORD_SIZE;
	if (!RULES_APPLY || cfa < WORD_SIZE || cfa > MAX_FRAME_SIZE)
		return (struct unwind_rule){ .kind = RULE_NONE };
	return (struct unwind_rule){
		.kind = RULE_OFFSET,
		.cfa_register = frame->from_fp ? REG_FP : REG_SP,
		.cfa_offset = cfa,
		.return_address = saved_at(true, -WORD_SIZE),
		.fp = saved_at(frame->fp_saved, frame->fp_at - cfa),
		.base = saved_at(frame->base_saved, frame->base_at - cfa),
	};
}

// Moves past opcode, which holds no zero byte, if the code starts with it.
static bool skip_opcode(struct cursor *code, const char *opcode)
{
	size_t size = strlen(opcode);
	if (code->overrun || code->left < size || memcmp(code->pos, opcode, size) != 0)
		return false;
	cursor_skip(code, size);
	return true;
}

static void run_reset_from_fp(struct cursor *code, struct x64_frame *frame)
{
	frame->from_fp = true;
	if (skip_opcode(code, "\x48\x8d\x65")) // lea rsp, [rbp + disp8]
		frame->top += (int8_t)cursor_u8(code);
	else if (skip_opcode(code, "\x48\x8d\xa5")) // lea rsp, [rbp + disp32]
		frame->top += (int32_t)cursor_u32(code);
	else if (!skip_opcode(code, "\x48\x8b\xe5")) // mov rsp, rbp
		frame->from_fp = false;
}

static bool run_pop(struct cursor *code, struct x64_frame *frame)
{
	struct cursor next = *code;
	unsigned high_registers = skip_opcode(&next, "\x41") ? 8 : 0;
	uint8_t opcode = cursor_u8(&next);
	if ((opcode & ~7) != OP_POP)
		return false;
	x64_frame_pop(frame, high_registers + (opcode & 7));
	*code = next;
	return true;
}

// Runs one instruction of an epilogue. Any order is accepted, since a method entered by on-stack replacement releases
// two frames, one after the other.
static bool run_epilogue_instruction(struct cursor *code, struct x64_frame *frame)
{
	if (skip_opcode(code, "\x48\x83\xc4")) // add rsp, imm8
		frame->top += (int8_t)cursor_u8(code);
	else if (skip_opcode(code, "\x48\x81\xc4")) // add rsp, imm32
		frame->top += (int32_t)cursor_u32(code);
	else if (skip_opcode(code, "\x48\xb8")) // mov rax, imm64: the target of a far tail call
		cursor_skip(code, sizeof(uint64_t));
	else if (!skip_opcode(code, "\xc5\xf8\x77")) // vzeroupper
		return run_pop(code, frame);
	return true;
}

// `end` is the position just past the last byte of code.
static bool leaves_method(struct cursor code, int64_t end, const struct function_position *position)
{
	uint8_t opcode = cursor_u8(&code);
	uint8_t rex = 0;
	if ((opcode & 0xf0) == 0x40) {
		rex = opcode;
		opcode = cursor_u8(&code);
	}
	if (opcode == OP_JMP_REL8 || opcode == OP_JMP_REL32) {
		int64_t distance = opcode == OP_JMP_REL8 ? (int8_t)cursor_u8(&code) : (int32_t)cursor_u32(&code);
		int64_t target = end - (int64_t)code.left + distance;
		// A jump to the very start runs the prologue again, so the frame is gone.
		return !code.overrun && (target <= position->method_begin || target >= position->method_end);
	}
	if (opcode == OP_GROUP_5) {
		// A switch jumps through a register. So may a tail call, which the compiler marks with a needless
		// REX.W.
		uint8_t modrm = cursor_u8(&code);
		return (modrm >> 3 & 7) == GROUP_5_JMP && (modrm >> 6 != MODE_REGISTER || (rex & REX_W));
	}
	return opcode == OP_RET;
}

bool x64_epilogue_run(struct cursor code, const struct function_position *position, struct x64_frame *ret)
{
	int64_t end = position->offset + (int64_t)code.left;
	struct x64_frame frame = { 0 };
	skip_opcode(&code, "\xc5\xf8\x77"); // vzeroupper
	run_reset_from_fp(&code, &frame);
	while (run_epilogue_instruction(&code, &frame))
		continue;
	if (!leaves_method(code, end, position))
		return false;
	*ret = frame;
	return true;
}
