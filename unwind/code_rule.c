#include "unwind/code_rule.h"

#include "unwind/arm64_rule.h"
#include "unwind/x86_rule.h"

// Code that is known by its bytes, because following it would give a wrong answer.
struct known_code {
	enum rule_kind kind;
	const char *bytes;
	size_t size;
};

#define KNOWN(kind, bytes)                     \
	{                                      \
		kind, bytes, sizeof(bytes) - 1 \
	}

static const struct known_code known_codes[] = {
#if defined(__x86_64__)
	// mov $SYS_rt_sigreturn, %rax; syscall
	KNOWN(RULE_SIGNAL, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"),
	// The child in musl's __clone: xor %ebp, %ebp; pop %rdi; call *%r9; then SYS_exit.
	KNOWN(RULE_OUTERMOST, "\x31\xed\x5f\x41\xff\xd1\x89\xc7\x31\xc0\xb0\x3c\x0f\x05"),
#else
	// mov x8, #SYS_rt_sigreturn; svc #0
	KNOWN(RULE_SIGNAL, "\x68\x11\x80\xd2\x01\x00\x00\xd4"),
	// The child in musl's __clone: ldp x1, x0, [sp], #16; blr x1; then SYS_exit.
	KNOWN(RULE_OUTERMOST, "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6\xa8\x0b\x80\xd2\x01\x00\x00\xd4"),
#endif
};

static bool starts_at(const struct uncovered_code *code, const struct known_code *known, uint64_t vaddr)
{
	struct cursor c = uncovered_code_at(code, vaddr);
	const uint8_t *bytes = cursor_take(&c, known->size, 1);
	return bytes && memcmp(bytes, known->bytes, known->size) == 0;
}

struct unwind_rule code_rule_at(const struct uncovered_code *code, uint64_t vaddr)
{
	if (vaddr >= code->builtins_start && vaddr < code->builtins_end)
		return (struct unwind_rule){ .kind = RULE_FRAME_POINTER };
	for (const struct known_code *known = known_codes; known < known_codes + ARRAY_SIZE(known_codes); known++) {
		// A handler returns to a trampoline's first byte, so the lookup is for the byte before it.
		if (known->kind == RULE_SIGNAL && starts_at(code, known, vaddr + 1))
			return (struct unwind_rule){ .kind = RULE_SIGNAL };
		for (size_t back = 0; back < known->size; back++)
			if (starts_at(code, known, vaddr - back))
				return (struct unwind_rule){ .kind = known->kind };
	}
#if defined(__x86_64__)
	return x86_rule_at(code, vaddr);
#else
	return arm64_rule_at(code, vaddr);
#endif
}
