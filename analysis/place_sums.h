// Sums by stack, added up by the line of the app that is behind them.
#pragma once
#include "analysis/result.h"
#include "trace/stack_sums.h"

// Middleware calls the rest of the pipeline, and a task that ends runs whatever awaited it. The callers of such a frame
// are not to blame for what it does.
bool frame_takes_over(const struct trace_frame *frame);
// Code that was made at run time, such as ASP.NET Core's call of a handler.
bool frame_is_generated(const struct trace_frame *frame);
// The innermost frame of the app's own code, or NULL. The stack, which may be NULL, should be a STACK_OF_LINES.
const struct trace_frame *stack_app_place(const struct trace_stack *stack);
// The same; or for a stack without the app's code, the innermost named function that is not a means of waiting.
const struct trace_frame *stack_waiting_place(const struct trace_stack *stack);

// Whether the innermost managed code, but for the means of waiting, is the runtime's tracing, which a recording sets
// off.
bool stack_waits_in_tracing(const struct trace_stack *stack);

struct place_sum {
	const struct trace_process *process;
	const struct trace_frame *place; // NULL for the stacks without a frame of the app.
	const char *label;		 // That of its heaviest stack, unless labels are kept apart. May be NULL.
	struct sample_sum sum;
	uint64_t label_weight; // Of that stack.
	const struct trace_stack *stack;
};

struct place_sums {
	struct place_sum *rows; // The heaviest first.
	size_t count;
};

// The sums must be by process.
struct place_sums place_sums_create(const struct stack_sums *sums, bool keeps_labels_apart);
// The process's heaviest row that has a place, or NULL.
const struct place_sum *place_sums_find(const struct place_sums *sums, const struct trace_process *process);
// Also serves as a CLEANUP guard.
void place_sums_free(struct place_sums *sums);

// Adds `function`, `file` and `line`, which may be null, and for text `place`: "Shop!Cart.Add  Cart.cs:88".
void result_put_place(struct result_value *record, const struct trace_frame *place);
// Appends "Shop!Cart.Add (Cart.cs:88)", for a sentence. The place may be NULL.
void put_place_text(struct buffer *out, const struct trace_frame *place);
