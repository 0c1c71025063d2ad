// The payload of Universal.Events/cpu.
#pragma once
#include "base/cursor.h"

// A sample may stop at any instruction, so its stack's first address is only near that one, and stacks repeat. Returns
// what to add to it for the interrupted address, which lies in the same function. 0 in other recorders' traces.
static inline uint64_t cpu_sample_leaf_offset(struct cursor payload)
{
	cursor_varint(&payload); // Its weight.
	uint64_t offset = cursor_varint(&payload);
	return payload.overrun ? 0 : offset;
}
