#pragma once
#include "record/events/stack.h"

static inline const struct stack_frame *stack_frame(const struct stack *stack, size_t index)
{
	struct frame_reader frames = { .stack = stack };
	while (index--)
		stack_next_frame(&frames);
	return stack_next_frame(&frames);
}
