#include "trace/stack_sums.h"

// What the samples of a row have in common.
struct row_identity {
	const void *stack, *owner, *label;
};

static struct row_identity identity_of(const struct stack_sums *sums, const struct stack_sum *row)
{
	if (sums->grouping == GROUP_BY_STACK)
		return (struct row_identity){ .stack = row->stack };
	const void *owner = sums->grouping == GROUP_BY_PROCESS ? (const void *)row->thread->process : row->thread;
	return (struct row_identity){ row->stack, owner, row->label };
}

// The index, plus 1, of the row that the addend belongs in. If it needs a new row, that is count + 1.
static size_t claim_row(struct stack_sums *sums, const struct stack_sum *addend)
{
	struct row_identity wanted = identity_of(sums, addend);
	bool in_order = sums->grouping == GROUP_IN_ORDER;
	uint64_t key = in_order ? addend->thread->index
				: hash_pair(hash_pair((uintptr_t)wanted.owner, (uintptr_t)wanted.label),
					    (uintptr_t)wanted.stack);
	for (uintptr_t number; (number = (uintptr_t)map_get(&sums->row_numbers, key)); key++) {
		struct row_identity found = identity_of(sums, &sums->rows[number - 1]);
		if (found.stack == wanted.stack && found.owner == wanted.owner && found.label == wanted.label)
			return number;
		if (in_order)
			break;
	}
	map_put(&sums->row_numbers, key, (void *)(uintptr_t)(sums->count + 1));
	return sums->count + 1;
}

static void add_to_row(struct stack_sums *sums, struct stack_sum addend)
{
	size_t number = claim_row(sums, &addend);
	if (number > sums->count)
		*ARRAY_PUSH(sums->rows, sums->count, sums->capacity) = addend;
	else
		sample_sum_add(&sums->rows[number - 1].sum, addend.sum);
}

void stack_sums_add(void *stack_sums, const struct trace_sample *sample)
{
	struct stack_sums *sums = stack_sums;
	add_to_row(sums, (struct stack_sum){ sample->thread, sample->stack, sample->label, sample_sum_of(sample) });
	if (sums->grouping != GROUP_IN_ORDER || sums->count <= STACK_SUMS_MAX_ORDERED_ROWS)
		return;
	// The rows are merged in place: none is written before it has been read.
	size_t ordered_count = sums->count;
	sums->grouping = GROUP_BY_THREAD;
	sums->count = 0;
	map_free(&sums->row_numbers);
	for (size_t i = 0; i < ordered_count; i++)
		add_to_row(sums, sums->rows[i]);
}

void stack_sums_finish(struct stack_sums *sums)
{
	map_free(&sums->row_numbers);
}

void stack_sums_free(struct stack_sums *sums)
{
	stack_sums_finish(sums);
	free(sums->rows);
	*sums = (struct stack_sums){ 0 };
}
