#include "trace/stack_sums.h"

static const void *owner_of(const struct stack_sums *sums, const struct trace_thread *thread)
{
	return sums->grouping == GROUP_BY_PROCESS ? (const void *)thread->process : thread;
}

static bool belongs_in(const struct stack_sums *sums, const struct stack_sum *row, const struct stack_sum *addend)
{
	return row->stack == addend->stack && row->label == addend->label &&
	       owner_of(sums, row->thread) == owner_of(sums, addend->thread);
}

static uint32_t *slot_at(struct stack_sums *sums, size_t index)
{
	while (sums->index_count <= index)
		*ARRAY_PUSH(sums->rows_by_index, sums->index_count, sums->index_capacity) = 0;
	return &sums->rows_by_index[index];
}

// The index, plus 1, of the row that the addend belongs in. If it needs a new row, that is count + 1.
static size_t claim_row(struct stack_sums *sums, const struct stack_sum *addend)
{
	if (sums->grouping == GROUP_BY_STACK) {
		uint32_t *slot = slot_at(sums, addend->stack ? addend->stack->index + 1 : 0);
		return *slot = *slot ?: sums->count + 1;
	}
	if (sums->grouping == GROUP_IN_ORDER) {
		uint32_t *slot = slot_at(sums, addend->thread->index);
		return *slot = *slot && belongs_in(sums, &sums->rows[*slot - 1], addend) ? *slot : sums->count + 1;
	}
	uint64_t key = hash_pair(hash_pair((uintptr_t)owner_of(sums, addend->thread), (uintptr_t)addend->label),
				 (uintptr_t)addend->stack);
	for (uintptr_t number; (number = (uintptr_t)map_get(&sums->rows_by_hash, key)); key++)
		if (belongs_in(sums, &sums->rows[number - 1], addend))
			return number;
	map_put(&sums->rows_by_hash, key, (void *)(uintptr_t)(sums->count + 1));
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
	for (size_t i = 0; i < ordered_count; i++)
		add_to_row(sums, sums->rows[i]);
}

void stack_sums_finish(struct stack_sums *sums)
{
	free(TAKE(sums->rows_by_index));
	sums->index_count = sums->index_capacity = 0;
	map_free(&sums->rows_by_hash);
}

void stack_sums_free(struct stack_sums *sums)
{
	stack_sums_finish(sums);
	free(sums->rows);
	*sums = (struct stack_sums){ 0 };
}
