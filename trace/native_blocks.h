// Pairs the sampled allocations of native memory with their frees.
#pragma once
#include "trace/scan.h"

struct sampled_block {
	uint64_t id;
	uint64_t time_ns; // Of its allocation; the trace's start if a dump restates it.
	uint64_t age_ns;  // By how much it is older than that.
	uint64_t size, weight;
	uint64_t live_size; // A mapping can be freed in parts.
	const struct trace_thread *thread;
	const struct trace_stack *stack;
	bool is_mapping;
};

// The bytes that what is left of it stands for.
uint64_t sampled_block_live_weight(const struct sampled_block *block);
// Of that weight, had the block been sampled on its own. The true one is no larger.
double sampled_block_variance(const struct sampled_block *block);

// It hears of the blocks that were allocated within the scope. Each lasts for the call.
struct block_observer {
	void *context;
	enum stack_detail detail;
	void (*freed)(void *context, const struct sampled_block *block, uint64_t time_ns); // May be NULL.
	// After the scan, the oldest first: those that no thread had freed by the scope's end.
	void (*survived)(void *context, const struct sampled_block *block);
	void (*release)(void *context); // May be NULL.
};

struct trace_listener native_blocks_listener(struct trace *trace, const struct trace_scope *scope,
					     struct block_observer observer);
