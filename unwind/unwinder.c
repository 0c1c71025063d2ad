#include "unwind/unwinder.h"

#include <string.h>

#include "unwind/arch.h"

#define WORD sizeof(uint64_t)
#define MAX_ROOT_PROOF_SIZE 8192

struct stack_walk {
	const struct capture *capture;
	code_finder *find_code;
	void *context;
	bool must_wait;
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

static struct code_rule find_rule(struct stack_walk *walk, const struct frame *frame)
{
	struct code_rule code = walk->find_code(walk->context, frame->ip - !frame->interrupted, frame);
	walk->must_wait |= code.kind == CODE_NOT_YET;
	walk->out->has_generated_code |= code.kind == CODE_GENERATED;
	return code;
}

static struct code_rule code_at(const struct stack_walk *walk, uint64_t address)
{
	return walk->find_code(walk->context, address, NULL);
}

// Where no rule says so, a frame is still the root if nothing above it on the stack could be a return address.
static bool nothing_calls(const struct stack_walk *walk, uint64_t sp)
{
	const struct capture *capture = walk->capture;
	uint64_t offset = sp - capture->registers[REG_SP];
	if (!capture->stack_complete || offset < capture->unread_end || offset > capture->stack_size ||
	    capture->stack_size - offset > MAX_ROOT_PROOF_SIZE)
		return false;
	for (size_t i = offset / WORD; i < capture->stack_size / WORD; i++)
		if (code_at(walk, word_at(capture->stack, i) & CODE_ADDRESS_MASK).kind != CODE_NONE)
			return false;
	return true;
}

// The index in the kernel's chain of the return address that the frame's own frame pointer leads to, or 0.
static size_t find_in_chain(const struct frame *frame)
{
	const struct capture *capture = frame->capture;
	uint64_t record = capture->registers[REG_FP], wanted = frame->registers[REG_FP];
	if (!(frame->known >> REG_FP & 1) || wanted < frame->registers[REG_SP])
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
static bool join_chain(struct stack_walk *walk, const struct frame *frame)
{
	const struct capture *capture = walk->capture;
	struct unwound *out = walk->out;
	size_t first = find_in_chain(frame), i = first;
	if (!first)
		return false;
	out->is_approximate = true;
	for (; i < capture->chain_count; i++) {
		uint64_t address = (word_at(capture->chain, i) & CODE_ADDRESS_MASK) - 1;
		enum code_kind kind = code_at(walk, address).kind;
		if (kind == CODE_NONE || !add_frame(out, address))
			break;
		out->has_generated_code |= kind == CODE_GENERATED;
	}
	bool cut = capture->chain_cut && i == capture->chain_count;
	struct frame last = { .capture = capture, .ip = out->addresses[out->count - 1] + 1 };
	return i > first && !cut &&
	       (code_at(walk, last.ip - 1).is_libc || find_rule(walk, &last).rule.kind == RULE_OUTERMOST);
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
		struct code_rule code = find_rule(walk, &frame);
		if (walk->must_wait)
			return false;
		if (code.kind == CODE_NONE && !leaf)
			return has_seen_code && nothing_calls(walk, callee_sp);
		has_seen_code |= code.kind != CODE_NONE;
		if (!add_frame(out, frame.ip - (!frame.interrupted && code.rule.kind != RULE_SIGNAL)))
			return false;
		if (code.rule.kind == RULE_OUTERMOST)
			return true;

		callee_sp = frame.registers[REG_SP];
		bool has_rule = code.rule.kind != RULE_NONE && frame.sp_is_exact;
		if (has_rule && frame_step(&frame, &code.rule))
			continue;
		bool may_skip = frame.interrupted || !code.keeps_frame_pointer;
		if (!has_rule && frame_step_by_pointer(&frame)) {
			out->is_approximate |= may_skip;
			continue;
		}
		return (has_seen_code && nothing_calls(walk, callee_sp)) || join_chain(walk, &frame);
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

bool unwind(const struct capture *capture, code_finder *find_code, void *context, struct unwound *out)
{
	*out = (struct unwound){ .addresses = out->addresses, .capacity = out->capacity };
	for (size_t i = 0; i < capture->kernel_frame_count; i++)
		add_frame(out, word_at(capture->kernel_frames, i) - (i > 0));

	struct stack_walk walk = { capture, find_code, context, .out = out };
	out->is_truncated = !(capture->has_registers ? walk_user_stack(&walk) : take_walked_stack(&walk));
	out->leaf_count = capture->has_registers ? capture->kernel_frame_count + 1 : SIZE_MAX;
	return !walk.must_wait;
}
