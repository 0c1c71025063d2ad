// Functions as their source has them. The compiler makes an async method or an iterator into a stub that starts it and
// a state machine that runs it, and the sources of names spell a method in several ways; each of those is a frame.
#pragma once
#include "trace/trace.h"

// Call it after a scan. It makes trace_stack_function give one frame for all that are one function, and gives each
// function the shortest title that no other has.
void trace_join_functions(const struct trace *trace);
// A request's handler has ", which calls" and another function in its title. This is where its own part ends.
const char *title_own_end(const char *title);
// If the stack ends in a state machine that its own stub has just started, the stub's node. Otherwise the stack.
const struct trace_stack *trace_stack_entry(const struct trace_stack *stack);
