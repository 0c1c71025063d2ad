// Internal to the trace model. When an async method finishes, the methods that awaited it go on at once, on top of its
// frame. That is no work of the finished method's, so the model's stacks leave it out, and the continuation takes its
// place.
#pragma once
#include "trace/interned.h"

static inline bool frame_is_machine(const struct trace_frame *frame)
{
	return frame->async_part == ASYNC_MACHINE || frame->async_part == ASYNC_WORKER;
}

// Whether it is the frame of an async method that went on after an await, rather than being called.
bool stack_is_resumption(const struct trace_stack *stack);
// Like intern_stack, but without the finished method if that frame is the start of its continuations.
const struct trace_stack *intern_stack_past_finished(struct trace_interned *interned, const struct trace_stack *caller,
						     const struct trace_frame *frame);
