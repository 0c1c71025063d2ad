// Writes stacks, each after the names of its frames, and remembers which of them one trace has.
#pragma once
#include "process/process.h"
#include "record/sinks/name_rows.h"

struct stack_rows {
	struct slot_table stacks, processes;
	struct name_rows names;
	struct epoch_id off_cpu;
	struct buffer text;
	uint64_t addresses[STACK_MAX_FRAMES];
};

struct sampled_stack {
	uint32_t id;
	uint32_t leaf_offset; // From the first address of the stack in the trace to the true one.
};

void stack_rows_init(struct stack_rows *stacks);
void stack_rows_free(struct stack_rows *stacks);

// Each writes what the trace lacks and returns the stack's id. The row at hand must be of a thread of that process.
// The stack may be NULL, whose id is 0.
uint32_t stack_rows_put(struct stack_rows *stacks, struct rows *rows, struct process *process, struct stack *stack);
// A sample stops at any instruction, so its first address is rounded down as far as other readers cannot tell.
struct sampled_stack stack_rows_put_sampled(struct stack_rows *stacks, struct rows *rows, struct process *process,
					    struct stack *stack);
// The stack whose one frame is [off-cpu].
uint32_t stack_rows_put_off_cpu(struct stack_rows *stacks, struct rows *rows, struct process *process);

// Call this before writing the runtime's own event of a method's load or unload, which TraceEvent prefers to our rows.
void stack_rows_see_method_event(struct stack_rows *stacks, struct rows *rows, struct process *process, uint32_t id,
				 struct cursor payload);

// The most bytes that stack_rows_put would add.
size_t stack_rows_most_size(const struct stack_rows *stacks, const struct stack *stack);
