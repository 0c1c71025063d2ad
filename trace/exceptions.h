// A trace's exception events as throws and rethrows, each with the stack from the method that threw.
#pragma once
#include "events/throws.h"
#include "trace/trace.h"

struct trace_throw {
	bool is_rethrow;
	bool is_uncertain;		 // It may be a rethrow all the same: its stack lacks the names that would tell.
	const struct trace_stack *stack; // Without the runtime's frames and the throw helpers at its leaf.
};

// Give it all of a process's events of ROLE_EXCEPTION, in order of time, each with its stack or NULL.
struct trace_throw trace_throw_of(struct throws *throws, const struct trace_event *event,
				  const struct trace_stack *stack);
