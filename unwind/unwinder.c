#include "unwind/unwinder.h"

#include <string.h>

#include "unwind/arch.h"
#include "unwind/arm64_libc.h"
#include "unwind/known_steps.h"

#define WORD sizeof(uint64_t)
#define MAX_ROOT_PROOF_SIZE 8192
#define MAX_SEARCHED_FRAME_SIZE 4096

struct stack_walk {
	const struct capture *capture;
	struct code_source source;
	bool must_wait;
	// Few frames are based on a register that rules do not restore. A walk that meets one is made again, by rows.
	bool has_lacked_register, uses_rows;
	struct unwound *out;
};

static uint64_t word_at(const void *words, size_t index)
{
	uint64_t word;
	memcpy(&word, (const uint8_t *)words + index * WORD, WORD);
	return word;
}

static bool add_frame(struct unwound *out, uint64_t address)
{
	if (out->count == out->capacity)
		return false;
	out->addresses[out->count++] = address;
	return true;
}

static inline __attribute__((always_inline)) struct code_rule find_rule(struct stack_walk *walk,
									const struct frame *frame)
{
	struct code_rule code = walk->source.find_code(walk->source.context, frame->ip - !frame->interrupted, frame);
	walk->must_wait |= code.kind == CODE_NOT_YET;
	walk->out->has_generated_code |= code.kind == CODE_GENERATED;
	return code;
}

static struct code_rule code_at(const struct stack_walk *walk, uint64_t address)
{
	return walk->source.find_code(walk->source.context, address, NULL);
}

// Where no rule says so, a frame is still the root if nothing above it on the stack could be a return address.
static bool nothing_calls(const struct stack_walk *walk, const struct stack_copy *stack, uint64_t sp)
{
	const struct capture *capture = walk->capture;
	uint64_t offset = sp - stack->address;
	if (!capture->stack_complete || offset < capture->unread_end || offset > stack->size ||
	    stack->size - offset > MAX_ROOT_PROOF_SIZE ||
	    (capture->interrupted_size && stack->bytes != capture->interrupted_stack))
		return false;
	for (size_t i = offset / WORD; i < stack->size / WORD; i++)
		if (code_at(walk, word_at(stack->bytes, i) & CODE_ADDRESS_MASK).kind != CODE_NONE)
			return false;
	return true;
}

// The index in the kernel's chain of the return address that the frame's own frame pointer leads to, or 0.
static size_t find_in_chain(const struct frame *frame, bool may_switch_stacks)
{
	const struct capture *capture = frame->capture;
	uint64_t record = capture->registers[REG_FP], wanted = frame->registers[REG_FP];
	if (!(frame->known >> REG_FP & 1) || (wanted < frame->registers[REG_SP] && !may_switch_stacks))
		return 0;
	for (size_t i = 1; i < capture->chain_count; i++) {
		if (record == wanted)
			return i;
		if (!frame_read(frame, record, &record))
			break;
	}
	return 0;
}

// Goes on with the kernel's chain, which misses the callers of functions that keep no frame pointer. libc keeps none,
// so a chain that climbs into it from other code and ends there has reached the code that starts a thread.
static bool join_chain(struct stack_walk *walk, const struct frame *frame, bool may_switch_stacks)
{
	const struct capture *capture = walk->capture;
	struct unwound *out = walk->out;
	size_t first = find_in_chain(frame, may_switch_stacks), i = first;
	if (!first)
		return false;
	out->is_approximate = true;
	for (; i < capture->chain_count; i++) {
		uint64_t address = (word_at(capture->chain, i) & CODE_ADDRESS_MASK) - 1;
		enum code_kind kind = code_at(walk, address).kind;
		if (kind == CODE_NONE || kind == CODE_PROBE || !add_frame(out, address))
			break;
		out->has_generated_code |= kind == CODE_GENERATED;
	}
	bool cut = capture->chain_cut && i == capture->chain_count;
	struct frame last = { .capture = capture, .ip = out->addresses[out->count - 1] + 1 };
	return i > first && !cut &&
	       (code_at(walk, last.ip - 1).is_libc || find_rule(walk, &last).rule.kind == RULE_OUTERMOST);
}

// perf_event copies no red zone. OpenSSL's and GnuTLS's SHA-2 keep their frame's address there, as a duplicate of a
// word in the frame, and all that lies before that word is data of the hash. So take the first word that the rule would
// accept: one that leads further up, to a return address.
static bool step_without_red_zone(struct stack_walk *walk, struct frame *frame, struct unwind_rule rule)
{
	if (rule.kind != RULE_DEREF || rule.cfa_register != REG_SP || rule.cfa_offset >= 0 || !frame->interrupted)
		return false;
	uint64_t sp = frame->registers[REG_SP], word;
	for (rule.cfa_offset = 0; rule.cfa_offset < MAX_SEARCHED_FRAME_SIZE; rule.cfa_offset += WORD) {
		if (!frame_read(frame, sp + rule.cfa_offset, &word) || word - sp > MAX_SEARCHED_FRAME_SIZE ||
		    word - sp <= (uint64_t)rule.cfa_offset)
			continue;
		struct frame caller = *frame;
		if (frame_step(&caller, &rule) && code_at(walk, caller.ip - 1).kind != CODE_NONE) {
			*frame = caller;
			return walk->out->is_approximate = true;
		}
	}
	return false;
}

static bool step_in_go_runtime(struct stack_walk *walk, struct frame *frame, struct unwind_rule rule)
{
	enum rule_kind kind = rule.kind;
	rule.kind = RULE_OFFSET;
	if (kind != RULE_GO_SWITCH) {
		walk->out->is_approximate |= kind == RULE_GO_CALLBACK;
		if (!frame_step(frame, &rule))
			return false;
		return frame->interrupted = true;
	}
	// It calls others only after the switch, but may be interrupted before.
	struct frame caller = *frame;
	if (frame->interrupted && frame_step(&caller, &rule) && code_at(walk, caller.ip - 1).kind == CODE_FILE) {
		*frame = caller;
		return true;
	}
	caller = *frame;
	uint64_t fp;
	bool has_switched = frame_read_register(frame, REG_FP, &fp) && frame_enter_interrupted_stack(&caller, fp);
	// Before Go 1.21, systemstack and asmcgocall have no frame. The copy starts at the stack pointer that they
	// saved.
	bool has_frame = rule.fp.where != SAVED_SAME;
	if (has_switched)
		caller.registers[REG_SP] = caller.stack.address;
	if (has_switched && !has_frame ? !frame_step(&caller, &rule) : !frame_step_by_pointer(&caller))
		return false;
	walk->out->is_approximate |= !has_switched && !has_frame;
	*frame = caller;
	return true;
}

static __attribute__((noinline)) bool step_slowly(struct stack_walk *walk, struct frame *frame, struct unwind_rule rule)
{
	if (rule.kind >= RULE_GO_SWITCH)
		return step_in_go_runtime(walk, frame, rule);
	if (rule.kind == RULE_GENERAL || (walk->uses_rows && rule.kind != RULE_SIGNAL)) {
		const struct cfi_row *row =
			walk->source.find_row(walk->source.context, frame->ip - !frame->interrupted);
		if (row && frame_step_by_row(frame, row))
			return true;
	}
	if (frame_step(frame, &rule) || step_without_red_zone(walk, frame, rule))
		return true;
	walk->has_lacked_register =
		!frame->interrupted && (rule.kind == RULE_GENERAL || !(frame->known >> rule.cfa_register & 1));
	return false;
}

// Returns whether it reached the root.
static bool walk_user_stack(struct stack_walk *walk)
{
	struct unwound *out = walk->out;
	struct frame frame;
	frame_init(&frame, walk->capture);
	uint64_t callee_sp = frame.registers[REG_SP];
	bool has_seen_code = false; // Without that, the mappings may be unknown, and no word would look like code.
	for (bool leaf = true;; leaf = false) {
		bool is_plain = walk->source.steps && !walk->uses_rows && !frame.interrupted && frame.sp_is_exact;
		if (is_plain) {
			size_t count = out->count;
			known_steps_follow(&walk->source, &frame, &callee_sp, out);
			has_seen_code |= out->count > count;
		}
		struct code_rule code = find_rule(walk, &frame);
		if (is_plain && code.is_lasting)
			known_steps_add(&walk->source, frame.ip, &code);
		if (code.kind >= CODE_PROBE) {
			if (leaf)
				add_frame(out, frame.ip);
			return false;
		}
		if (code.kind == CODE_NONE && !leaf)
			return has_seen_code && nothing_calls(walk, &frame.stack, callee_sp);
		has_seen_code |= code.kind != CODE_NONE;
		if (!add_frame(out, frame.ip - (!frame.interrupted && code.rule.kind != RULE_SIGNAL)))
			return false;
		if (code.rule.kind == RULE_OUTERMOST ||
		    (HAS_LINK_REGISTER && leaf && arm64_libc_starts_thread(walk->capture, &walk->source))) {
			out->root_sp = frame.registers[REG_SP];
			return true;
		}

		callee_sp = frame.registers[REG_SP];
		if (code.rule.kind == RULE_NONE && leaf && walk->capture->is_at_entry)
			code.rule = RULE_AT_ENTRY;
		bool has_rule = code.rule.kind != RULE_NONE && frame_suits_rule(&frame, &code.rule);
		if (has_rule &&
		    ((!walk->uses_rows && frame_step(&frame, &code.rule)) || step_slowly(walk, &frame, code.rule)))
			continue;
		bool may_skip = frame.interrupted || !code.keeps_frame_pointer;
		if (!has_rule && frame_step_by_pointer(&frame)) {
			out->is_approximate |= may_skip;
			continue;
		}
		return (has_seen_code && nothing_calls(walk, &frame.stack, callee_sp)) ||
		       join_chain(walk, &frame, code.rule.kind == RULE_GO_SWITCH);
	}
}

static bool take_walked_stack(struct stack_walk *walk)
{
	const struct capture *capture = walk->capture;
	walk->out->has_generated_code = capture->chain_count > 0;
	for (size_t i = 0; i < capture->chain_count; i++)
		if (!add_frame(walk->out, word_at(capture->chain, i) - 1))
			return false;
	return !capture->chain_cut;
}

bool unwind(const struct capture *capture, const struct code_source *source, struct unwound *out)
{
	for (struct stack_walk walk = { capture, *source, .out = out };; walk.uses_rows = true) {
		*out = (struct unwound){ .addresses = out->addresses, .capacity = out->capacity };
		for (size_t i = 0; i < capture->kernel_frame_count; i++)
			add_frame(out, word_at(capture->kernel_frames, i) - (i > 0));

		out->is_truncated = !(capture->has_registers ? walk_user_stack(&walk) : take_walked_stack(&walk));
		out->leaf_count = capture->has_registers ? capture->kernel_frame_count + 1 : SIZE_MAX;
		if (!walk.has_lacked_register || walk.uses_rows || walk.must_wait)
			return !walk.must_wait;
	}
}
