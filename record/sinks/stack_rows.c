#include "record/sinks/stack_rows.h"

#include "events/method_events.h"
#include "nettrace-writer/universal.h"

struct written_stack {
	uint32_t generation;
	struct epoch_id id;
	uint32_t leaf_offset;
	// As the callers of others: the writer's key, or 0 while a name may have more to write.
	uint64_t key;
	bool is_shifted; // Some of its own addresses are others in the trace.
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
	stacks->text = (struct buffer){ 0 };
	name_rows_init(&stacks->names);
}

void stack_rows_free(struct stack_rows *stacks)
{
	slot_table_free(&stacks->stacks);
	slot_table_free(&stacks->processes);
	name_rows_free(&stacks->names);
	buffer_free(&stacks->text);
}

// How far the address is from the start of its function or, where other readers show lines, of its statement.
static uint32_t find_leaf_offset(const struct stack_frame *frame)
{
	const struct symbol *symbol = frame->symbol;
	uint64_t offset = frame->address - symbol->range.start;
	if ((!symbol->name && !symbol->is_unnamed_function) || offset > UINT32_MAX)
		return 0;
	return offset - (symbol->il_map ? il_map_run_start(symbol->il_map, offset) : 0);
}

// Writes the names of the stack's own frames, and sets their addresses in the trace. False if one has more to write.
static bool put_own_names(struct stack_rows *stacks, struct rows *rows, struct process *process,
			  const struct stack *stack, uint64_t *addresses)
{
	bool is_final = true;
	for (size_t i = 0; i < stack->own_count; i++) {
		struct symbol *symbol = stack->frames[i].symbol;
		const struct written_name *name = slot_table_find(&stacks->names.symbols, symbol->slot);
		if (!name || name->awaits_lines) {
			struct written_code *code = slot_table_get(&stacks->processes, process_slot(process));
			name_rows_put(&stacks->names, rows, &code->claims, symbol);
			name = slot_table_find(&stacks->names.symbols, symbol->slot);
			is_final &= !name->awaits_lines;
		}
		addresses[i] = stack->frames[i].address + name->shift;
	}
	return is_final;
}

// Writes the names that the callers lack, and returns their key. It uses `addresses` as room to work in.
static uint64_t put_callers(struct stack_rows *stacks, struct rows *rows, struct process *process,
			    struct stack *callers, uint64_t *addresses, bool *is_final)
{
	if (!callers)
		return 0;
	struct written_stack *written = slot_table_get(&stacks->stacks, stack_slot(callers));
	if (written->key)
		return written->key;
	uint64_t key = put_callers(stacks, rows, process, callers->callers, addresses, is_final);
	*is_final &= put_own_names(stacks, rows, process, callers, addresses);
	key = nettrace_writer_stack_key(rows->writer, addresses, callers->own_count, key);
	written = slot_table_find(&stacks->stacks, callers->slot);
	written->key = *is_final ? key : 0;
	for (size_t i = 0; i < callers->own_count; i++)
		written->is_shifted |= addresses[i] != callers->frames[i].address;
	return key;
}

static void list_callers(const struct stack_rows *stacks, const struct stack *callers, uint64_t *addresses)
{
	for (; callers; callers = callers->callers) {
		const struct written_stack *written = slot_table_find(&stacks->stacks, callers->slot);
		for (const struct stack_frame *frame = callers->frames; frame < callers->frames + callers->own_count;
		     frame++) {
			const struct written_name *name =
				written->is_shifted ? slot_table_find(&stacks->names.symbols, frame->symbol->slot)
						    : NULL;
			*addresses++ = frame->address + (name ? name->shift : 0);
		}
	}
}

static const struct written_stack *put(struct stack_rows *stacks, struct rows *rows, struct process *process,
				       struct stack *stack, bool may_round)
{
	struct written_stack *written = slot_table_get(&stacks->stacks, stack_slot(stack));
	if (written->id.epoch == rows->epoch && (may_round || !written->leaf_offset))
		return written;
	uint64_t *addresses = stacks->addresses, *rest = addresses + stack->own_count;
	put_own_names(stacks, rows, process, stack, addresses);
	uint32_t leaf_offset = may_round ? find_leaf_offset(&stack->frames[0]) : 0;
	addresses[0] -= leaf_offset;
	bool is_final = true;
	uint64_t key = nettrace_writer_stack_key(rows->writer, addresses, stack->own_count,
						 put_callers(stacks, rows, process, stack->callers, rest, &is_final));
	uint32_t id = nettrace_writer_find_stack(rows->writer, key);
	if (!id) {
		list_callers(stacks, stack->callers, rest);
		id = nettrace_writer_add_new_stack(rows->writer, key, addresses, stack->count);
	}
	written = slot_table_find(&stacks->stacks, stack->slot); // The callers' entries may have moved it.
	written->leaf_offset = leaf_offset;
	written->id = (struct epoch_id){ rows->epoch, id };
	return written;
}

uint32_t stack_rows_put(struct stack_rows *stacks, struct rows *rows, struct process *process, struct stack *stack)
{
	return stack ? put(stacks, rows, process, stack, false)->id.id : 0;
}

struct sampled_stack stack_rows_put_sampled(struct stack_rows *stacks, struct rows *rows, struct process *process,
					    struct stack *stack)
{
	if (!stack)
		return (struct sampled_stack){ 0 };
	const struct written_stack *written = put(stacks, rows, process, stack, true);
	return (struct sampled_stack){ written->id.id, written->leaf_offset };
}

// Those events have a token but no IL map, so TraceEvent would put each frame on its method's first line.
void stack_rows_see_method_event(struct stack_rows *stacks, struct rows *rows, struct process *process, uint32_t id,
				 struct cursor payload)
{
	struct dotnet_method method;
	if (method_event_parse(payload, &stacks->text, &method) < 0 || !method.token || !method.size)
		return;
	struct written_code *code = slot_table_get(&stacks->processes, process_slot(process));
	struct range range = { method.start, method.start + method.size };
	if (id == EVENT_METHOD_LOAD) {
		// The event takes the addresses, and our name for the method then gets invented ones.
		address_claims_take(&code->claims, range);
	} else if (address_claims_were_added(&code->claims, range)) {
		// An unload names the frames before it at once, unless another row has just done so.
		rundown_put_method(&rows->payload, &(struct rundown_method){ .id = method.start,
									     .module_id = method.module_id,
									     .start = method.start,
									     .size = method.size,
									     .flags = method.flags,
									     .type = method.type,
									     .name = method.name,
									     .signature = method.signature });
		rows_put(rows, &rundown_method_end_schema, 0);
	}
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
