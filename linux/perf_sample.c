#include "linux/perf_sample.h"

#include "base/macros.h"
#include "unwind/arch.h"

void perf_attr_add_stack(struct perf_event_attr *attr, uint32_t window_size)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = PERF_REGISTER_MASK;
	attr->sample_stack_user = window_size;
}

// The chain is the kernel's frames and then the user's, each behind a marker.
static void parse_chain(struct cursor *body, size_t max_chain, struct capture *capture)
{
	uint64_t count = cursor_u64(body);
	const uint8_t *words = cursor_take(body, count, sizeof(uint64_t));
	struct cursor chain = cursor_over(words, words ? count * sizeof(uint64_t) : 0);
	size_t ignored = 0, *counter = &ignored;
	while (chain.left) {
		uint64_t word = cursor_u64(&chain);
		if (word == (uint64_t)PERF_CONTEXT_KERNEL) {
			capture->kernel_frames = chain.pos;
			*(counter = &capture->kernel_frame_count) = 0;
		} else if (word == (uint64_t)PERF_CONTEXT_USER) {
			capture->chain = chain.pos;
			*(counter = &capture->chain_count) = 0;
		} else if (word >= (uint64_t)PERF_CONTEXT_MAX) {
			counter = &ignored;
		} else {
			++*counter;
		}
	}
	capture->chain_cut = capture->kernel_frame_count + capture->chain_count >= max_chain;
}

static void parse_user_side(struct cursor *body, struct capture *capture)
{
	static const uint8_t order[] = { PERF_REGISTERS };
	capture->has_registers = cursor_u64(body) != PERF_SAMPLE_REGS_ABI_NONE;
	for (size_t i = 0; capture->has_registers && i < ARRAY_SIZE(order); i++)
		*(order[i] == REG_IP ? &capture->ip : &capture->registers[order[i]]) = cursor_u64(body);
	if (!capture->has_registers)
		capture->chain_count = 0;

	struct cursor window = cursor_split(body, cursor_u64(body));
	uint64_t filled = window.left ? cursor_u64(body) : 0;
	capture->stack = window.pos;
	capture->stack_size = MIN(filled, window.left);
}

bool perf_sample_parse_as(struct cursor body, uint64_t sample_type, size_t max_chain, struct perf_sample *ret)
{
	*ret = (struct perf_sample){ .event_id = cursor_u64(&body) };
	ret->pid = cursor_u32(&body);
	ret->tid = cursor_u32(&body);
	cursor_skip(&body, sizeof(uint64_t)); // The time, which the ring has read.
	if (sample_type & PERF_SAMPLE_ADDR)
		ret->address = cursor_u64(&body);
	if (sample_type & PERF_SAMPLE_PERIOD)
		cursor_skip(&body, sizeof(uint64_t));
	if (sample_type & PERF_SAMPLE_CALLCHAIN)
		parse_chain(&body, max_chain, &ret->capture);
	ret->raw = cursor_split(&body, sample_type & PERF_SAMPLE_RAW ? cursor_u32(&body) : 0);
	if (sample_type & PERF_SAMPLE_CALLCHAIN)
		parse_user_side(&body, &ret->capture);
	return !body.overrun;
}

bool perf_sample_parse(struct cursor body, bool has_raw, size_t max_chain, struct perf_sample *ret)
{
	return perf_sample_parse_as(body, PERF_SAMPLE_CALLCHAIN | (has_raw ? PERF_SAMPLE_RAW : 0), max_chain, ret);
}
