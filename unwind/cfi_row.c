// The stack machine of DWARF 5, section 2.5. libdw decodes expressions, but runs them only for its own unwinder.
#include "unwind/cfi_row.h"

#include <dwarf.h>
#include <string.h>

#include "unwind/frame.h"

#define MAX_DEPTH 16
#define MAX_STEPS 256 // An expression can loop.

struct operand_stack {
	uint64_t values[MAX_DEPTH];
	unsigned depth;
	bool has_failed; // It sticks, as a cursor's overrun does.
};

static void push(struct operand_stack *stack, uint64_t value)
{
	if (stack->depth == MAX_DEPTH)
		stack->has_failed = true;
	else
		stack->values[stack->depth++] = value;
}

static uint64_t peek(struct operand_stack *stack, uint64_t below_top)
{
	stack->has_failed |= below_top >= stack->depth;
	return stack->has_failed ? 0 : stack->values[stack->depth - 1 - below_top];
}

static uint64_t pop(struct operand_stack *stack)
{
	uint64_t value = peek(stack, 0);
	stack->depth -= !stack->has_failed;
	return value;
}

static uint64_t run_binary(struct operand_stack *stack, uint8_t code)
{
	uint64_t right = pop(stack), left = pop(stack);
	switch (code) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_div:
		if (!right)
			break;
		return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
	case DW_OP_mod:
		if (!right)
			break;
		return left % right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (int64_t)left >> (right < 64 ? right : 63);
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	case DW_OP_le:
		return (int64_t)left <= (int64_t)right;
	case DW_OP_gt:
		return (int64_t)left > (int64_t)right;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		break;
	}
	stack->has_failed = true;
	return 0;
}

// Moves the top entry beneath the others of the top `count`.
static void rotate(struct operand_stack *stack, unsigned count)
{
	peek(stack, count - 1);
	if (stack->has_failed)
		return;
	uint64_t *entries = &stack->values[stack->depth - count], top = entries[count - 1];
	memmove(entries + 1, entries, (count - 1) * sizeof(*entries));
	entries[0] = top;
}

static void run(struct operand_stack *stack, const struct cfi_operation *operation, const struct frame *frame,
		const uint64_t *cfa)
{
	uint64_t operand = operation->operand, value = 0;
	switch (operation->code) {
	case DW_OP_nop:
		return;
	case DW_OP_drop:
		pop(stack);
		return;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(stack, operation->code == DW_OP_swap ? 2 : 3);
		return;
	case DW_OP_constu:
		value = operand;
		break;
	case DW_OP_call_frame_cfa:
		stack->has_failed |= !cfa;
		value = cfa ? *cfa : 0;
		break;
	case DW_OP_bregx:
		stack->has_failed |= !frame_read_register(frame, operation->reg, &value);
		value += operand;
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		stack->has_failed |= !frame_read(frame, pop(stack), &value);
		if (operation->code == DW_OP_deref_size && operand < sizeof(value))
			value &= (UINT64_C(1) << 8 * operand) - 1;
		break;
	case DW_OP_dup:
	case DW_OP_over:
		value = peek(stack, operation->code == DW_OP_over);
		break;
	case DW_OP_pick:
		value = peek(stack, operand);
		break;
	case DW_OP_plus_uconst:
		value = pop(stack) + operand;
		break;
	case DW_OP_abs:
		value = pop(stack);
		value = (int64_t)value < 0 ? -value : value;
		break;
	case DW_OP_neg:
		value = -pop(stack);
		break;
	case DW_OP_not:
		value = ~pop(stack);
		break;
	default:
		value = run_binary(stack, operation->code);
	}
	push(stack, value);
}

bool cfi_row_evaluate(const struct cfi_row *row, struct cfi_expression expression, const struct frame *frame,
		      const uint64_t *cfa, uint64_t *ret)
{
	struct operand_stack stack = { 0 };
	for (uint64_t next = 0, steps = 0; next < expression.count && !stack.has_failed; steps++) {
		const struct cfi_operation *operation = &row->operations[expression.first + next++];
		if (steps == MAX_STEPS)
			return false;
		if (operation->code != DW_OP_skip && operation->code != DW_OP_bra)
			run(&stack, operation, frame, cfa);
		else if (operation->code == DW_OP_skip || pop(&stack))
			next = operation->operand;
	}
	*ret = pop(&stack);
	return !stack.has_failed;
}
