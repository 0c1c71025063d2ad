#include "unwind/x86_machine.h"

#if defined(__x86_64__)
#include "base/alloc.h"
#include "unwind/unwind_rule.h"

#define WORD 8
#define MAX_OFFSET (1 << 24)
#define CALL_CLOBBERED 0x0f37 // rax, rdx, rcx, rsi, rdi and r8 to r11.

static const struct x86_value unknown = { .kind = VALUE_UNKNOWN };

// DWARF's number for a general register or a part of one; -1 for any other.
static int dwarf_number(unsigned reg)
{
#define OLD(x)                                                                                   \
	{                                                                                        \
		X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L, X86_REG_##x##H \
	}
#define INDEX(x)                                                        \
	{                                                               \
		X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L \
	}
#define NEW(n)                                                                  \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}
	static const uint16_t names[X86_REGISTERS][5] = {
		OLD(A), OLD(D), OLD(C),	 OLD(B),  INDEX(SI), INDEX(DI), INDEX(BP), INDEX(SP),
		NEW(8), NEW(9), NEW(10), NEW(11), NEW(12),   NEW(13),	NEW(14),   NEW(15),
	};
	for (int i = 0; reg != X86_REG_INVALID && i < X86_REGISTERS; i++)
		for (size_t j = 0; j < ARRAY_SIZE(names[i]); j++)
			if (names[i][j] == reg)
				return i;
	return -1;
}

struct x86_state x86_state_at(uint64_t ip)
{
	struct x86_state state = { .ip = ip };
	for (int i = 0; i < X86_REGISTERS; i++)
		state.registers[i] = (struct x86_value){ .kind = VALUE_SUM, .reg = i };
	return state;
}

static struct x86_value plus(struct x86_value value, int64_t amount)
{
	if (!amount)
		return value;
	if (value.kind != VALUE_SUM || amount < -MAX_OFFSET || amount > MAX_OFFSET ||
	    labs(value.offset + amount) > MAX_OFFSET)
		return unknown;
	value.offset += amount;
	return value;
}

static struct x86_store *find_store(struct x86_state *state, struct x86_value address)
{
	for (size_t i = 0; i < state->store_count; i++)
		if (state->stores[i].address.reg == address.reg && state->stores[i].address.offset == address.offset)
			return &state->stores[i];
	return NULL;
}

static struct x86_value load(struct x86_state *state, struct x86_value address)
{
	if (address.kind != VALUE_SUM)
		return unknown;
	const struct x86_store *known = find_store(state, address);
	address.kind = VALUE_LOAD;
	return known ? known->value : address;
}

static void store(struct x86_state *state, struct x86_value address, struct x86_value value)
{
	if (address.kind != VALUE_SUM || (address.reg != REG_SP && address.reg != REG_FP))
		return;
	struct x86_store *slot = find_store(state, address);
	bool is_tracked =
		value.kind != VALUE_UNKNOWN && (value.reg == REG_SP || value.reg == REG_FP || value.reg == REG_BASE);
	if (!slot && is_tracked && state->store_count < X86_MAX_STORES)
		slot = &state->stores[state->store_count++];
	if (slot)
		*slot = (struct x86_store){ address, value };
}

static struct x86_value address_of(const struct x86_state *state, const cs_x86_op *operand)
{
	int base = dwarf_number(operand->mem.base);
	if (base < 0 || operand->mem.index != X86_REG_INVALID || operand->mem.segment != X86_REG_INVALID)
		return unknown;
	return plus(state->registers[base], operand->mem.disp);
}

static struct x86_value read_operand(struct x86_state *state, const cs_x86_op *operand)
{
	if (operand->size == WORD && operand->type == X86_OP_MEM)
		return load(state, address_of(state, operand));
	int number = operand->size == WORD && operand->type == X86_OP_REG ? dwarf_number(operand->reg) : -1;
	return number < 0 ? unknown : state->registers[number];
}

static void write_operand(struct x86_state *state, const cs_x86_op *operand, struct x86_value value)
{
	int number = operand->type == X86_OP_REG ? dwarf_number(operand->reg) : -1;
	if (operand->size != WORD)
		value = unknown;
	if (number >= 0)
		state->registers[number] = value;
	else if (operand->type == X86_OP_MEM)
		store(state, address_of(state, operand), value);
}

static void push(struct x86_state *state, struct x86_value value)
{
	state->registers[REG_SP] = plus(state->registers[REG_SP], -WORD);
	store(state, state->registers[REG_SP], value);
}

static struct x86_value pop(struct x86_state *state)
{
	struct x86_value value = load(state, state->registers[REG_SP]);
	state->registers[REG_SP] = plus(state->registers[REG_SP], WORD);
	return value;
}

static void forget_written(const struct x86_decoder *decoder, struct x86_state *state)
{
	cs_regs read, written;
	uint8_t read_count, count = 0;
	cs_regs_access(decoder->handle, decoder->instruction, read, &read_count, written, &count);
	for (size_t i = 0; i < count; i++)
		if (dwarf_number(written[i]) >= 0)
			state->registers[dwarf_number(written[i])] = unknown;
}

static void execute(const struct x86_decoder *decoder, struct x86_state *state)
{
	unsigned id = decoder->instruction->id;
	const cs_x86_op *first = decoder->instruction->detail->x86.operands, *second = first + 1;
	if (id == X86_INS_PUSH) {
		push(state, read_operand(state, first));
	} else if (id == X86_INS_POP) {
		write_operand(state, first, pop(state));
	} else if (id == X86_INS_LEAVE) {
		state->registers[REG_SP] = state->registers[REG_FP];
		state->registers[REG_FP] = pop(state);
	} else if (id == X86_INS_MOV) {
		write_operand(state, first, read_operand(state, second));
	} else if (id == X86_INS_LEA) {
		write_operand(state, first, address_of(state, second));
	} else if ((id == X86_INS_ADD || id == X86_INS_SUB) && second->type == X86_OP_IMM) {
		int64_t amount = (int32_t)second->imm;
		write_operand(state, first, plus(read_operand(state, first), id == X86_INS_ADD ? amount : -amount));
	} else {
		forget_written(decoder, state);
	}
}

enum x86_flow x86_step(struct x86_decoder *decoder, struct cursor code, struct x86_state *state, uint64_t *target)
{
	enum x86_flow flow = x86_decode(decoder, code, &state->ip, target);
	if (flow == FLOW_NEXT)
		execute(decoder, state);
	for (int i = 0; flow == FLOW_CALL && i < X86_REGISTERS; i++)
		if (CALL_CLOBBERED >> i & 1)
			state->registers[i] = unknown;
	return flow;
}
#endif
