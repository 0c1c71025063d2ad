// Any path from an instruction to a `ret` undoes the frame, and so shows its layout. A function that never returns,
// like those at the root of a thread, is followed from its start instead.
//
// After a call that never returns, a path runs on into the next function and would give a wrong rule. Stack alignment
// detects this: the ABI makes a frame a multiple of 16 bytes at every call, and on such a path it is off by 8.
#include "unwind/x86_rule.h"

#if defined(__x86_64__)
#include "base/map.h"
#include "unwind/x86_machine.h"

#define WORD 8
#define FRAME_ALIGNMENT 16
#define MAX_STEPS 4096
#define MAX_PENDING 128
#define MAX_STUB_STEPS 24
#define MAX_FUNCTION_SIZE 8192
#define SYNC_DISTANCE 64
#define SYNC_TRIES 4
#define OPCODE_CALL 0xe8
#define OPCODE_LEA 0x8d

DEFINE_CLEANUP(struct x86_decoder, x86_decoder_destroy)

struct code_reader {
	const struct uncovered_code *code;
	struct x86_decoder *decoder;
};

struct x86_path {
	struct x86_state state;
	struct x86_value sp_at_call; // At the first call; unknown if there was none.
};

static enum x86_flow step(const struct code_reader *reader, struct x86_state *state, uint64_t *target)
{
	return x86_step(reader->decoder, uncovered_code_at(reader->code, state->ip), state, target);
}

static bool is_original(struct x86_value value, int reg)
{
	return value.kind == VALUE_SUM && value.reg == reg && !value.offset;
}

// Whether vaddr is in _start. The entry point alone does not tell, since in many libraries it is merely the first
// function. A real _start passes on the stack pointer, and clears rbp before its last call.
static bool is_in_entry_stub(const struct code_reader *reader, uint64_t vaddr)
{
	struct x86_state state = x86_state_at(reader->code->entry_point);
	bool takes_stack = false;
	for (int i = 0; i < MAX_STUB_STEPS; i++) {
		uint64_t target;
		for (int reg = 0; reg < X86_REGISTERS; reg++)
			takes_stack |= reg != REG_SP && state.registers[reg].reg == REG_SP;
		enum x86_flow flow = step(reader, &state, &target);
		if (flow != FLOW_NEXT && (flow != FLOW_CALL || state.registers[REG_FP].kind == VALUE_UNKNOWN))
			return takes_stack && !state.store_count && vaddr >= reader->code->entry_point &&
			       vaddr < state.ip;
	}
	return false;
}

// Finds the instruction that holds vaddr by decoding from some way before it. Decoding that starts in the middle of an
// instruction resynchronises after a few.
static bool find_instruction(const struct code_reader *reader, uint64_t vaddr, uint64_t *ret_start, bool *ret_in_call)
{
	uint64_t room = vaddr - uncovered_code_piece(reader->code, vaddr)->vaddr;
	for (int i = 0; i < SYNC_TRIES; i++) {
		struct x86_state state = x86_state_at(vaddr - MIN(room, SYNC_DISTANCE + 7U * i));
		uint64_t start = vaddr, target;
		enum x86_flow flow = FLOW_LOST;
		while (state.ip < vaddr) {
			start = state.ip;
			flow = step(reader, &state, &target);
			state.ip += state.ip == start;
		}
		*ret_in_call = state.ip == vaddr + 1 && flow == FLOW_CALL;
		*ret_start = *ret_in_call ? start : vaddr;
		if (*ret_in_call || state.ip == vaddr)
			return true;
	}
	return false;
}

static struct saved_register saved_at(struct x86_value address, struct x86_value cfa)
{
	if (address.reg == cfa.reg)
		return (struct saved_register){ .where = SAVED_AT_CFA, .offset = address.offset - cfa.offset };
	if (address.reg == REG_FP)
		return (struct saved_register){ .where = SAVED_AT_FP, .offset = address.offset };
	return (struct saved_register){ .where = SAVED_UNKNOWN };
}

static struct unwind_rule frame_rule(int cfa_register, int32_t cfa_offset)
{
	if (cfa_offset < WORD || cfa_offset % WORD)
		return (struct unwind_rule){ .kind = RULE_NONE };
	return (struct unwind_rule){ .kind = RULE_OFFSET,
				     .cfa_register = cfa_register,
				     .cfa_offset = cfa_offset,
				     .return_address = { .where = SAVED_AT_CFA, .offset = -WORD } };
}

static struct saved_register restored_from(const struct x86_state *state, int reg, struct x86_value cfa)
{
	struct x86_value value = state->registers[reg];
	if (value.kind == VALUE_LOAD)
		return saved_at(value, cfa);
	return (struct saved_register){ .where = is_original(value, reg) ? SAVED_SAME : SAVED_UNKNOWN };
}

static struct unwind_rule rule_from_return(const struct x86_path *path)
{
	struct x86_value cfa = path->state.registers[REG_SP], at_call = path->sp_at_call;
	cfa.offset += WORD;
	if (cfa.kind != VALUE_SUM || (cfa.reg != REG_SP && cfa.reg != REG_FP) ||
	    (at_call.kind == VALUE_SUM && at_call.reg == cfa.reg && (cfa.offset - at_call.offset) % FRAME_ALIGNMENT))
		return (struct unwind_rule){ .kind = RULE_NONE };
	struct unwind_rule rule = frame_rule(cfa.reg, cfa.offset);
	rule.fp = restored_from(&path->state, REG_FP, cfa);
	rule.base = restored_from(&path->state, REG_BASE, cfa);
	return rule;
}

static struct saved_register stored_in(const struct x86_state *state, int reg)
{
	if (is_original(state->registers[reg], reg))
		return (struct saved_register){ .where = SAVED_SAME };
	for (size_t i = 0; i < state->store_count; i++)
		if (is_original(state->stores[i].value, reg) && state->stores[i].address.reg == REG_SP)
			return (struct saved_register){ .where = SAVED_AT_CFA,
							.offset = state->stores[i].address.offset - WORD };
	return (struct saved_register){ .where = SAVED_UNKNOWN };
}

// The path began at the function's first instruction.
static struct unwind_rule rule_from_start(const struct x86_path *path)
{
	int reg = path->state.registers[REG_SP].kind == VALUE_SUM ? REG_SP : REG_FP;
	struct x86_value value = path->state.registers[reg];
	if (value.kind != VALUE_SUM || value.reg != REG_SP)
		return (struct unwind_rule){ .kind = RULE_NONE };
	struct unwind_rule rule = frame_rule(reg, WORD - value.offset);
	rule.fp = stored_in(&path->state, REG_FP);
	rule.base = stored_in(&path->state, REG_BASE);
	return rule;
}

struct x86_search {
	uint64_t goal; // The instruction to reach; 0 for any `ret`.
	struct map visited;
	size_t pending_count;
	struct x86_path pending[MAX_PENDING];
};

// Pending paths form a stack. One that continues after a call goes to the bottom, because the call may never return.
static void add_pending(struct x86_search *search, const struct x86_path *path, bool is_after_call)
{
	if (search->pending_count == MAX_PENDING)
		return;
	size_t place = is_after_call ? 0 : search->pending_count;
	memmove(&search->pending[place + 1], &search->pending[place],
		(search->pending_count++ - place) * sizeof(*path));
	search->pending[place] = *path;
}

// False if the stack's alignment differs from that at the path's first call.
static bool check_call_alignment(struct x86_path *path)
{
	struct x86_value sp = path->state.registers[REG_SP];
	if (path->sp_at_call.kind != VALUE_SUM)
		path->sp_at_call = sp;
	return sp.kind != VALUE_SUM || sp.reg != path->sp_at_call.reg ||
	       (sp.offset - path->sp_at_call.offset) % FRAME_ALIGNMENT == 0;
}

static struct unwind_rule follow_path(const struct code_reader *reader, struct x86_search *search, struct x86_path path)
{
	while (search->visited.count < MAX_STEPS && !map_put(&search->visited, path.state.ip, search)) {
		if (search->goal && path.state.ip == search->goal)
			return rule_from_start(&path);
		uint64_t target = 0;
		enum x86_flow flow = step(reader, &path.state, &target);
		if (flow == FLOW_RETURN && !search->goal)
			return rule_from_return(&path);
		if (flow == FLOW_CALL && !check_call_alignment(&path))
			break;
		if (flow == FLOW_CALL || flow == FLOW_BRANCH)
			add_pending(search, &path, flow == FLOW_CALL);
		if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
			path.state.ip = target;
		else if (flow != FLOW_NEXT)
			break;
	}
	return (struct unwind_rule){ .kind = RULE_NONE };
}

static struct unwind_rule search_paths(const struct code_reader *reader, uint64_t from, uint64_t goal)
{
	CLEANUP(freep) struct x86_search *search = xcalloc(1, sizeof(*search));
	search->goal = goal;
	struct x86_path first = { .state = x86_state_at(from) };
	if (goal) // The call that entered the function.
		first.sp_at_call = (struct x86_value){ .kind = VALUE_SUM, .reg = REG_SP, .offset = WORD };
	add_pending(search, &first, false);
	struct unwind_rule rule = { .kind = RULE_NONE };
	while (search->pending_count && rule.kind == RULE_NONE)
		rule = follow_path(reader, search, search->pending[--search->pending_count]);
	map_free(&search->visited);
	return rule;
}

// The nearest address at or before vaddr that the code calls, or takes with lea; 0 if there is none.
static uint64_t find_function_start(const struct uncovered_piece *piece, uint64_t vaddr)
{
	uint64_t best = 0;
	struct cursor c = cursor_over(piece->bytes.data, piece->bytes.size);
	for (uint8_t previous = 0, byte; c.left > sizeof(int32_t); previous = byte) {
		byte = cursor_u8(&c);
		bool is_rip_relative = (byte & 0xc7) == 0x05;
		if (byte != OPCODE_CALL && !(previous == OPCODE_LEA && is_rip_relative))
			continue;
		struct cursor operand = c;
		int32_t distance = cursor_u32(&operand);
		uint64_t target = piece->vaddr + (operand.pos - piece->bytes.data) + distance;
		// Distances near 0 come from other instructions that hold the same byte.
		if (vaddr - target < MAX_FUNCTION_SIZE && target > best && (distance < 0 || distance > UINT8_MAX))
			best = target;
	}
	return best;
}

struct unwind_rule x86_rule_at(const struct uncovered_code *code, uint64_t vaddr)
{
	const struct unwind_rule none = { .kind = RULE_NONE };
	const struct uncovered_piece *piece = uncovered_code_piece(code, vaddr);
	if (!piece)
		return none;
	CLEANUP(x86_decoder_destroyp) struct x86_decoder *decoder = x86_decoder_create();
	const struct code_reader reader = { code, decoder };
	if (is_in_entry_stub(&reader, vaddr))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	uint64_t instruction;
	bool in_call;
	if (!find_instruction(&reader, vaddr, &instruction, &in_call))
		return none;
	struct unwind_rule rule = search_paths(&reader, instruction, 0);
	if (rule.kind != RULE_NONE)
		return rule;
	uint64_t start = find_function_start(piece, instruction);
	rule = start ? search_paths(&reader, start, instruction) : none;
	return in_call && rule.cfa_register == REG_SP && rule.cfa_offset % FRAME_ALIGNMENT ? none : rule;
}
#endif
