// Whose a task is: its thread, its request, whether it is in the scope, and its line in the app.
#pragma once
#include "trace/await_tracker.h"

// Takes the task's thread, scope and request from the event, which is of its own code.
void await_take_context(const struct await_tracker *tracker, struct async_task *task);
// `cut` finds the frame in a stack of any detail.
void await_take_place(const struct await_tracker *tracker, struct async_task *task,
		      const struct trace_stack *(*cut)(const struct trace_stack *));
// The method of the app stopped at a line that no event shows, so its function stands for the place.
void await_forget_line(const struct await_tracker *tracker, struct async_task *task);
