#include "unwind/arm64_libc.h"

#include "image/arm64_instruction.h"
#include "unwind/arm64_rule.h"

#define RESULT_REGISTER 0
#define SYSTEM_CALL_REGISTER 8
#define CLONE 220
#define CLONE3 435
#define MAX_DISTANCE_TO_ROOT 32

// The resolver's entry leaves out what the PLT has pushed for it, and so has the return address above its own frame.
static bool omits_plt_push(const struct unwind_rule *rule)
{
	return rule->kind == RULE_OFFSET && rule->cfa_register == REG_SP && rule->cfa_offset <= ARM64_MAX_FRAME_SIZE &&
	       rule->return_address.where == SAVED_AT_CFA && rule->return_address.offset == sizeof(uint64_t);
}

struct unwind_rule arm64_libc_rule_at(const struct cfi_entry *entry, uint64_t vaddr, struct map *known,
				      uint64_t *end_vaddr)
{
	struct unwind_rule rule = cfi_rule_at(entry, vaddr, known, end_vaddr);
	// The entry says where the return address is only after the landing pad.
	if (*end_vaddr == entry->start + ARM64_INSTRUCTION_SIZE) {
		struct unwind_rule next = cfi_rule_at(entry, *end_vaddr, known, &(uint64_t){ 0 });
		if (omits_plt_push(&next) && !next.cfa_offset)
			rule = next;
	}
	if (omits_plt_push(&rule) && rule.fp.where == SAVED_SAME && rule.base.where == SAVED_SAME) {
		rule.cfa_offset += ARM64_PLT_PUSH_SIZE;
		rule.return_address.offset -= ARM64_PLT_PUSH_SIZE;
	}
	return rule;
}

// The child of a fork has the same registers, but only clone has a thread's root right behind it.
bool arm64_libc_starts_thread(const struct capture *capture, const struct code_source *source)
{
	uint64_t number = capture->registers[SYSTEM_CALL_REGISTER];
	if (capture->registers[RESULT_REGISTER] || (number != CLONE && number != CLONE3))
		return false;
	struct frame ahead;
	frame_init(&ahead, capture);
	for (unsigned distance = 0; distance < MAX_DISTANCE_TO_ROOT; distance += ARM64_INSTRUCTION_SIZE) {
		ahead.ip += ARM64_INSTRUCTION_SIZE;
		if (source->find_code(source->context, ahead.ip, &ahead).rule.kind == RULE_OUTERMOST)
			return true;
	}
	return false;
}
