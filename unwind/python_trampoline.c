// The copies fill blocks of 64 KB, back to back or 16 bytes apart. See CPython's Python/perf_trampoline.c.
#include "unwind/python_trampoline.h"

#define BLOCK_SIZE 65536
#define ALIGNMENT 16
#define WORD 8

// sub $8, %rsp; call *%rcx; add $8, %rsp; ret
static const uint8_t body[] = { 0x48, 0x83, 0xec, 0x08, 0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3 };
#define CALL_OFFSET 4
#define RETURN_OFFSET 10
static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };

static bool holds(struct cursor code, size_t offset, const uint8_t *wanted, size_t size)
{
	code = cursor_at(code, offset);
	const uint8_t *bytes = cursor_take(&code, size, 1);
	return bytes && memcmp(bytes, wanted, size) == 0;
}

struct unwind_rule python_trampoline_rule(struct cursor start, uint64_t offset)
{
	size_t prefix = holds(start, 0, endbr64, sizeof(endbr64)) ? sizeof(endbr64) : 0, period = prefix + sizeof(body);
	if (!holds(start, period + prefix, body, sizeof(body)))
		period = ALIGNMENT;
	if (!holds(start, prefix, body, sizeof(body)) || !holds(start, period + prefix, body, sizeof(body)))
		return (struct unwind_rule){ .kind = RULE_NONE };
	size_t within = offset % BLOCK_SIZE % period;
	bool has_frame = within >= prefix + CALL_OFFSET && within < prefix + RETURN_OFFSET;
	return (struct unwind_rule){ .kind = RULE_OFFSET,
				     .cfa_register = REG_SP,
				     .cfa_offset = has_frame ? 2 * WORD : WORD,
				     .return_address = { SAVED_AT_CFA, -WORD } };
}
