#include "unwind/known_steps.h"

#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "unwind/arch.h"

#define WORD 8
#define STEP_BITS 13
#define KEY_FACTOR UINT64_C(0xd6e8feb86659fd93)

enum step_flags {
	FROM_FP = 1 << 0, // With neither, the CFA is based on the stack pointer.
	FROM_BASE = 1 << 1,
	IS_GENERATED = 1 << 2,
};

struct known_step {
	uint64_t key;
	int16_t cfa_offset;
	uint16_t depth; // How far below the CFA it reads.
	// Where those are saved, in words from the CFA; 0 for a register that keeps its value.
	int8_t return_address, fp, base;
	uint8_t flags;
};

struct known_steps {
	struct known_step table[1 << STEP_BITS];
};

struct known_steps *known_steps_create(void)
{
	return xcalloc_aligned(sizeof(struct known_steps));
}

void known_steps_warm(const struct known_steps *steps)
{
	prefetch_all(steps, sizeof(*steps));
}

// For one version, no two addresses share a key.
static uint64_t key_of(uint64_t salt, uint64_t return_address)
{
	return (salt + return_address) * KEY_FACTOR;
}

static uint64_t salt_of(const struct code_source *source)
{
	uint64_t mixed = hash_pair(source->version, 1);
	return mixed ^ mixed >> 32;
}

static bool is_plain(struct saved_register saved)
{
	return saved.where == SAVED_SAME || (saved.where == SAVED_AT_CFA && saved.offset < 0 &&
					     saved.offset >= INT8_MIN * WORD && saved.offset % WORD == 0);
}

static int8_t words_of(struct saved_register saved)
{
	return saved.where == SAVED_AT_CFA ? saved.offset / WORD : 0;
}

void known_steps_add(const struct code_source *source, uint64_t return_address, const struct code_rule *code)
{
	const struct unwind_rule *rule = &code->rule;
	bool from_fp = rule->cfa_register == REG_FP, from_base = rule->cfa_register == REG_BASE;
	if (rule->kind != RULE_OFFSET || !(from_fp || from_base || rule->cfa_register == REG_SP) ||
	    rule->cfa_offset != (int16_t)rule->cfa_offset || !is_plain(rule->return_address) || !is_plain(rule->fp) ||
	    !is_plain(rule->base))
		return;
	struct known_step step = { .key = key_of(salt_of(source), return_address),
				   .cfa_offset = rule->cfa_offset,
				   .return_address = words_of(rule->return_address),
				   .fp = words_of(rule->fp),
				   .base = words_of(rule->base),
				   .flags = (from_fp ? FROM_FP : 0) | (from_base ? FROM_BASE : 0) |
					    (code->kind == CODE_GENERATED ? IS_GENERATED : 0) };
	step.depth = -WORD * MIN(MIN(step.return_address, step.fp), step.base);
	if (HAS_LINK_REGISTER ? step.return_address != 0 : step.return_address == -1)
		source->steps->table[step.key >> (64 - STEP_BITS)] = step;
}

static uint64_t word_at(const void *place)
{
	uint64_t word;
	memcpy(&word, place, WORD);
	return word;
}

static void set_register(struct frame *frame, unsigned number, const void *place, const void *unknown)
{
	frame->known |= (uint64_t)(place != unknown) << number;
	frame->registers[number] = place == unknown ? 0 : word_at(place);
}

void known_steps_follow(const struct code_source *source, struct frame *frame, uint64_t *callee_sp, struct unwound *out)
{
	const struct known_step *table = source->steps->table;
	const struct stack_copy stack = frame->stack;
	const uint64_t salt = salt_of(source), unknown = stack.address + (UINT64_C(1) << 63); // Outside the copy.
	// These say where the values are, since few frames need them.
	const void *fp = frame->known >> REG_FP & 1 ? &frame->registers[REG_FP] : &unknown;
	const void *base = frame->known >> REG_BASE & 1 ? &frame->registers[REG_BASE] : &unknown;
	// These and the CFA are offsets in the copy.
	uint64_t sp = frame->registers[REG_SP] - stack.address, last_sp = sp, ip = frame->ip;
	uint64_t *first = out->addresses + out->count, *next = first, *end = out->addresses + out->capacity;
	unsigned flags = 0;
	if (sp > stack.size)
		return;
	for (; next < end; next++) {
		uint64_t key = key_of(salt, ip), cfa = sp;
		const struct known_step *step = &table[key >> (64 - STEP_BITS)];
		if (step->key != key)
			break;
		if (step->flags & (FROM_FP | FROM_BASE))
			cfa = word_at(step->flags & FROM_FP ? fp : base) - stack.address;
		cfa += step->cfa_offset;
		if (cfa > stack.size || cfa < sp + step->depth || cfa == sp)
			break;
		const uint8_t *top = stack.bytes + cfa;
		flags |= step->flags;
		fp = step->fp ? top + step->fp * WORD : fp;
		base = step->base ? top + step->base * WORD : base;
		uint64_t return_address = word_at(top + (HAS_LINK_REGISTER ? step->return_address : -1) * WORD);
		*next = ip - 1;
		ip = return_address & CODE_ADDRESS_MASK;
		last_sp = sp;
		sp = cfa;
	}
	if (next == first)
		return;
	out->count += next - first;
	out->has_generated_code |= flags & IS_GENERATED;
	*callee_sp = stack.address + last_sp;
	frame->ip = ip;
	frame->known = UINT64_C(1) << REG_SP;
	frame->registers[REG_SP] = stack.address + sp;
	set_register(frame, REG_FP, fp, &unknown);
	set_register(frame, REG_BASE, base, &unknown);
}
