#include "record/pipeline/unwinder.h"

#include "process/model.h"
#include "unwind/arch.h"

#define WORD sizeof(uint64_t)
#define MAX_ROOT_PROOF_SIZE 8192

struct walk {
	struct rules *rules;
	struct process *process;
	uint64_t time_ns;
	const struct capture *capture;
	bool may_wait;
	job_id awaited;
	struct unwound *out;
};

static uint64_t word_at(const void *words, size_t index)
{
	uint64_t word;
	memcpy(&word, (const uint8_t *)words + index * WORD, WORD);
	return word;
}

// The last place is kept for the mark of a truncated stack.
static bool add_frame(struct unwound *out, uint64_t address)
{
	if (out->count >= STACK_MAX_FRAMES - 1)
		return false;
	out->addresses[out->count++] = address;
	return true;
}

static struct code_rule find_rule(struct walk *walk, const struct frame *frame)
{
	job_id job = 0;
	struct code_rule code = rules_find(walk->rules, walk->process, walk->time_ns, frame, &job);
	const struct model *model = walk->process->model;
	if (job && walk->may_wait && jobs_is_awaited(model->jobs, job, model->now_ns))
		walk->awaited = job;
	walk->out->has_generated_code |= code.kind == CODE_GENERATED;
	return code;
}

static const struct span *span_at(const struct walk *walk, uint64_t address)
{
	return address_space_find(&walk->process->space, address, walk->time_ns);
}

// Where no rule says so, a frame is still the root if nothing above it on the stack could be a return address.
static bool nothing_calls(const struct walk *walk, uint64_t sp)
{
	const struct capture *capture = walk->capture;
	uint64_t offset = sp - capture->registers[REG_SP];
	if (!capture->stack_complete || offset > capture->stack_size ||
	    capture->stack_size - offset > MAX_ROOT_PROOF_SIZE)
		return false;
	for (size_t i = offset / WORD; i < capture->stack_size / WORD; i++)
		if (span_at(walk, word_at(capture->stack, i) & CODE_ADDRESS_MASK))
			return false;
	return true;
}

static bool is_in_libc(const struct walk *walk, uint64_t address)
{
	const struct span *span = span_at(walk, address);
	const char *name = span && span->module ? basename(span->module->path) : "";
	return strncmp(name, "libc.", 5) == 0 || strncmp(name, "libc-", 5) == 0 || strncmp(name, "ld-musl-", 8) == 0;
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
static bool join_chain(struct walk *walk, const struct frame *frame)
{
	const struct capture *capture = walk->capture;
	struct unwound *out = walk->out;
	size_t first = find_in_chain(frame), i = first;
	if (!first)
		return false;
	out->flags |= STACK_APPROXIMATE;
	for (; i < capture->chain_count; i++) {
		uint64_t address = (word_at(capture->chain, i) & CODE_ADDRESS_MASK) - 1;
		const struct span *span = span_at(walk, address);
		if (!span || !add_frame(out, address))
			break;
		out->has_generated_code |= !span->module;
	}
	bool cut = capture->chain_cut && i == capture->chain_count;
	struct frame last = { .capture = capture, .ip = out->addresses[out->count - 1] + 1 };
	return i > first && !cut &&
	       (is_in_libc(walk, last.ip - 1) || find_rule(walk, &last).rule.kind == RULE_OUTERMOST);
}

// Returns whether it reached the root.
static bool walk_user_stack(struct walk *walk)
{
	struct unwound *out = walk->out;
	struct frame frame;
	frame_init(&frame, walk->capture);
	uint64_t callee_sp = frame.registers[REG_SP];
	for (bool leaf = true;; leaf = false) {
		struct code_rule code = find_rule(walk, &frame);
		if (walk->awaited)
			return false;
		if (code.kind == CODE_NONE && !leaf)
			return nothing_calls(walk, callee_sp);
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
			out->flags |= may_skip ? STACK_APPROXIMATE : 0;
			continue;
		}
		return nothing_calls(walk, callee_sp) || join_chain(walk, &frame);
	}
}

static bool take_walked_stack(struct walk *walk)
{
	const struct capture *capture = walk->capture;
	walk->out->has_generated_code = capture->chain_count > 0;
	for (size_t i = 0; i < capture->chain_count; i++)
		if (!add_frame(walk->out, word_at(capture->chain, i) - 1))
			return false;
	return !capture->chain_cut;
}

job_id unwind(struct rules *rules, struct process *process, uint64_t time_ns, const struct capture *capture,
	      bool may_wait, struct unwound *ret)
{
	ret->count = 0;
	ret->flags = 0;
	ret->has_generated_code = false;
	for (size_t i = 0; i < capture->kernel_frame_count; i++)
		add_frame(ret, word_at(capture->kernel_frames, i) - (i > 0));

	struct walk walk = { rules, process, time_ns, capture, may_wait, .out = ret };
	bool whole = capture->has_registers ? walk_user_stack(&walk) : take_walked_stack(&walk);
	if (!whole) {
		ret->flags |= STACK_TRUNCATED;
		ret->addresses[ret->count++] = ADDRESS_TRUNCATED;
	}
	ret->leaf_count = capture->has_registers ? capture->kernel_frame_count + 1 : ret->count;
	return walk.awaited;
}
