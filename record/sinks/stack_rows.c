#include "record/sinks/stack_rows.h"

struct written_stack {
	uint32_t generation;
	struct epoch_id id;
};

struct written_code {
	uint32_t generation;
	bool has_off_cpu_name;
	struct address_claims claims;
};

static void release_code(void *entry)
{
	address_claims_free(&((struct written_code *)entry)->claims);
}

void stack_rows_init(struct stack_rows *stacks)
{
	stacks->stacks = SLOT_TABLE(struct written_stack, NULL);
	stacks->processes = SLOT_TABLE(struct written_code, release_code);
	stacks->off_cpu = (struct epoch_id){ 0 };
	name_rows_init(&stacks->names);
}

void stack_rows_free(struct stack_rows *stacks)
{
	slot_table_free(&stacks->stacks);
	slot_table_free(&stacks->processes);
	name_rows_free(&stacks->names);
}

uint32_t stack_rows_put(struct stack_rows *stacks, struct rows *rows, struct process *process, struct stack *stack)
{
	if (!stack)
		return 0;
	struct written_stack *written = slot_table_get(&stacks->stacks, stack_slot(stack));
	if (written->id.epoch == rows->epoch)
		return written->id.id;
	struct written_code *code = slot_table_get(&stacks->processes, process_slot(process));
	for (size_t i = 0; i < stack->count; i++) {
		const struct stack_frame *frame = stack_frame(stack, i);
		struct symbol *symbol = frame->symbol;
		const struct written_name *name = slot_table_find(&stacks->names.symbols, symbol->slot);
		uint64_t shift = name ? name->shift : name_rows_put(&stacks->names, rows, &code->claims, symbol);
		// If readers can make nothing of the place within a function, its start serves, and more stacks repeat.
		bool is_exact = !symbol->name || symbol->il_map;
		stacks->addresses[i] = (is_exact ? frame->address : symbol->range.start) + shift;
	}
	written->id = (struct epoch_id){ rows->epoch,
					 nettrace_writer_add_stack(rows->writer, stacks->addresses, stack->count) };
	return written->id.id;
}

uint32_t stack_rows_put_off_cpu(struct stack_rows *stacks, struct rows *rows, struct process *process)
{
	static const uint64_t address = ADDRESS_OFF_CPU;
	struct written_code *code = slot_table_get(&stacks->processes, process_slot(process));
	if (!code->has_off_cpu_name) {
		code->has_off_cpu_name = true;
		struct symbol *symbol = symbol_create_alone((struct range){ address, address + MARKER_SIZE },
							    "[off-cpu]", MARKER_MODULE);
		name_rows_put(&stacks->names, rows, NULL, symbol);
		symbol_unref(symbol);
	}
	if (stacks->off_cpu.epoch != rows->epoch)
		stacks->off_cpu =
			(struct epoch_id){ rows->epoch, nettrace_writer_add_stack(rows->writer, &address, 1) };
	return stacks->off_cpu.id;
}

size_t stack_rows_most_size(const struct stack_rows *stacks, const struct stack *stack)
{
	if (!stack)
		return 0;
	size_t size = stack->count * sizeof(uint64_t); // A new epoch has even a known stack written again.
	return slot_table_find(&stacks->stacks, stack->slot) ? size : size + name_rows_most_size(&stacks->names, stack);
}
