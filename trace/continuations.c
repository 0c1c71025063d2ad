#include "trace/continuations.h"

// So far a catch block's frame may lie from its method's, with the thrower and the exception's dispatch between them.
#define MAX_HANDLER_DISTANCE 512
#define MAX_PLUMBING_FRAMES 64

static bool resumes_methods(const struct trace_frame *frame)
{
	return frame->async_part == ASYNC_CONTINUES || frame->async_part == ASYNC_IN_CONTEXT;
}

bool stack_is_resumption(const struct trace_stack *stack)
{
	return frame_is_machine(stack->frame) && stack->caller && resumes_methods(stack->caller->frame);
}

static const struct trace_stack *past_plumbing(const struct trace_stack *stack)
{
	for (int i = 0; stack && i < MAX_PLUMBING_FRAMES; i++, stack = stack->caller)
		if (!resumes_methods(stack->frame) && stack->frame->async_part != ASYNC_COMPLETES)
			break;
	return stack;
}

// If the stack ends in a method that is completing its task, the frame in which that method was resumed; else NULL.
// Only a method that has been suspended has a task that anything awaits. One that fails completes it in a catch block,
// which has a second frame.
static const struct trace_stack *finishing_method(const struct trace_stack *stack)
{
	stack = past_plumbing(stack);
	if (!stack || !frame_is_machine(stack->frame))
		return NULL;
	const struct trace_frame *method = trace_frame_function(stack->frame);
	for (int i = 0; i < MAX_HANDLER_DISTANCE && stack->caller && !stack_is_resumption(stack); i++) {
		if (!stack->caller->caller && strcmp(stack->caller->frame->function, MARKER_TRUNCATED) == 0)
			break;
		stack = stack->caller;
	}
	bool may_be_resumed = stack->depth <= 2 || stack_is_resumption(stack);
	return may_be_resumed && trace_frame_function(stack->frame) == method ? stack : NULL;
}

const struct trace_stack *intern_stack_past_finished(struct trace_interned *interned, const struct trace_stack *caller,
						     const struct trace_frame *frame)
{
	const struct trace_stack *finished;
	if (frame->async_part == ASYNC_CONTINUES && (finished = finishing_method(caller)))
		caller = past_plumbing(finished->caller);
	// This alone is left of a resumption if the JIT has inlined all that it can.
	else if (frame_is_machine(frame) && caller && caller->frame->async_part == ASYNC_IN_CONTEXT &&
		 (finished = finishing_method(caller)))
		caller = intern_stack(interned, past_plumbing(finished->caller), caller->frame);
	return intern_stack(interned, caller, frame);
}
