// The runtime's stubs end in a jump, and nearly all leave the stack alone. The few that push are listed here.
// On arm64 none does, and the return address stays in its register.
#include "unwind/managed_unwind.h"

#include "base/macros.h"
#include "unwind/arch.h"
#include "unwind/x64_frame.h"

#define WORD_SIZE 8

struct stub_instruction {
	const char *opcode; // NULL ends a stub.
	uint8_t operand_size;
	uint8_t words_pushed; // Before this instruction runs.
};

// The last instructions of some stubs are listed with no words pushed, because their bytes cannot be told from those of
// a stub that pushes nothing. The rule then yields a return address outside all code, which the unwinder rejects.
static const struct stub_instruction stubs[] = {
	// Interface dispatch through the global cache.
	{ "\x49\xba", 8, 1 },	      // mov r10, cache
	{ "\x48\x8b\xd0", 0, 1 },     // mov rdx, rax
	{ "\x48\xc1\xe8", 1, 1 },     // shr rax, bits
	{ "\x48\x03\xc2", 0, 1 },     // add rax, rdx
	{ "\x48\x35", 4, 1 },	      // xor rax, hash
	{ "\x48\x25", 4, 1 },	      // and rax, mask
	{ "\x4a\x8b\x04\x10", 0, 1 }, // mov rax, [r10 + rax]
	{ "\x49\xba", 8, 1 },	      // mov r10, token
	{ "\x48\x3b\x50", 1, 1 },     // cmp rdx, [rax + type]
	{ "\x75", 1, 1 },	      // jne miss
	{ "\x4c\x3b\x50", 1, 1 },     // cmp r10, [rax + token]
	{ "\x75", 1, 1 },	      // jne miss
	{ "\x48\x8b\x40", 1, 1 },     // mov rax, [rax + target]
	{ "\x5a", 0, 1 },	      // pop rdx
	{ "\xff\xe0", 0, 0 },	      // jmp rax
	{ 0 },
	// How it starts in runtimes that push before they load the object's type.
	{ "\x49\xba", 8, 1 },	  // mov r10, cache
	{ "\x48\x8b\x07", 0, 1 }, // mov rax, [rdi]
	{ "\x48\x8b\xd0", 0, 1 }, // mov rdx, rax
	{ "\x48\xc1\xe8", 1, 1 }, // shr rax, bits
	{ 0 },
	// Its way out after a miss.
	{ "\x49\xba", 8, 1 }, // mov r10, token
	{ "\x50", 0, 0 },     // push rax
	{ "\x48\xb8", 8, 0 }, // mov rax, resolver
	{ "\xff\xe0", 0, 0 }, // jmp rax
	{ 0 },
	// A ReadyToRun thunk that binds an import, after it has pushed the section's number.
	{ "\xff\x35", 4, 1 }, // push [module]
	{ "\xff\x25", 4, 0 }, // jmp [helper]
	{ 0 },
};

// Whether the code runs as the stub does from this instruction on, to the stub's end or for MANAGED_CODE_PEEK bytes.
static bool continues_as(struct cursor code, const struct stub_instruction *instruction)
{
	for (size_t seen = 0; instruction->opcode; instruction++) {
		size_t opcode_size = strlen(instruction->opcode);
		seen += opcode_size + instruction->operand_size;
		if (seen > MANAGED_CODE_PEEK)
			break;
		const uint8_t *bytes = cursor_take(&code, opcode_size + instruction->operand_size, 1);
		if (!bytes || memcmp(bytes, instruction->opcode, opcode_size) != 0)
			return false;
	}
	return true;
}

struct unwind_rule managed_stub_rule(const struct code_point *point)
{
	if (!point->interrupted)
		return (struct unwind_rule){ .kind = RULE_NONE };
	if (HAS_LINK_REGISTER)
		return RULE_AT_ENTRY;
	struct cursor code = cursor_over(point->code, point->code_size);
	struct x64_frame frame = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(stubs) && !frame.top; i++)
		if (stubs[i].words_pushed && continues_as(code, &stubs[i]))
			frame.top = stubs[i].words_pushed * WORD_SIZE;
	return x64_frame_rule(&frame);
}
