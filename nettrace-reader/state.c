#include "nettrace-reader/state.h"

#include <malloc.h>

#include "base/alloc.h"

#define ENTRY_OVERHEAD (4 * sizeof(struct map_slot)) // A map has spare slots, and malloc a header.
// Version 4 never says that a thread has ended, so the table is emptied when it gets this large.
#define MAX_V4_THREADS 65536
#define LABELS_PER_SLAB 1024
#define MAX_REMOVED_ITEMS 4096 // Of a table's array, which stops growing then.

static size_t entry_cost(void *value)
{
	return value ? malloc_usable_size(value) + ENTRY_OVERHEAD : 0;
}

void reader_table_remove(struct reader_table *table, uint64_t id)
{
	uint64_t index = id - table->first_id;
	void *value = index < table->item_count ? TAKE(table->items[index]) : map_remove(&table->others, id);
	table->count -= value != NULL;
	table->bytes -= entry_cost(value);
	free(value);
}

void reader_table_clear(struct reader_table *table)
{
	for (size_t i = 0; i < table->item_count; i++)
		free(table->items[i]);
	free(table->items);
	map_free_with_values(&table->others);
	*table = (struct reader_table){ 0 };
}

// Returns the value that the id had, or NULL.
static void *table_put(struct reader_table *table, uint64_t id, void *value)
{
	if (!table->item_count)
		table->first_id = id;
	uint64_t index = id - table->first_id;
	if (index == table->item_count && index < table->count + MAX_REMOVED_ITEMS)
		*ARRAY_PUSH(table->items, table->item_count, table->item_capacity) = map_remove(&table->others, id);
	if (index >= table->item_count)
		return map_put(&table->others, id, value);
	void *earlier = table->items[index];
	table->items[index] = value;
	return earlier;
}

static int check_memory(struct reader_state *state)
{
	size_t bytes = state->metadata.bytes + state->threads.bytes + state->stacks.bytes + state->labels.bytes;
	if (bytes + state->key_bytes <= state->memory_limit)
		return 0;
	state->problem = "it defines too much between two sequence points";
	return -E2BIG;
}

int reader_state_define(struct reader_state *state, struct reader_table *table, uint64_t id, void *value)
{
	void *earlier = table_put(table, id, value);
	table->count += !earlier;
	table->bytes += entry_cost(value) - entry_cost(earlier);
	free(earlier);
	return check_memory(state);
}

int reader_state_define_labels(struct reader_state *state, uint64_t id, const struct reader_labels *labels)
{
	struct reader_labels *kept = reader_table_get(&state->labels, id);
	if (kept) {
		*kept = *labels;
		return 0;
	}
	size_t index = state->labels.count;
	if (index == state->slab_count * LABELS_PER_SLAB)
		*ARRAY_PUSH(state->label_slabs, state->slab_count, state->slab_capacity) =
			xmalloc(LABELS_PER_SLAB * sizeof(*labels));
	kept = &state->label_slabs[index / LABELS_PER_SLAB][index % LABELS_PER_SLAB];
	*kept = *labels;
	table_put(&state->labels, id, kept);
	state->labels.count++;
	state->labels.bytes += sizeof(*labels) + ENTRY_OVERHEAD;
	return check_memory(state);
}

void reader_state_forget_labels(struct reader_state *state)
{
	free(state->labels.items);
	map_free(&state->labels.others);
	state->labels = (struct reader_table){ 0 };
}

static void release_schema(struct reader_state *state, struct nettrace_metadata *metadata)
{
	if (state->handlers.forget)
		state->handlers.forget(state->context, metadata);
	state->metadata.bytes -= entry_cost((void *)metadata->schema);
	free((void *)metadata->schema);
}

int reader_state_define_metadata(struct reader_state *state, uint64_t id, struct event_schema *schema)
{
	if (!schema)
		return reader_state_malformed(state, "the description of an event is incomplete");
	struct nettrace_metadata *earlier = reader_table_get(&state->metadata, id);
	if (earlier)
		release_schema(state, earlier);
	struct nettrace_metadata *metadata = xcalloc(1, sizeof(*metadata));
	schema->is_32_bit = state->header.pointer_size == sizeof(uint32_t);
	metadata->schema = schema;
	state->metadata.bytes += entry_cost(schema);
	if (state->handlers.metadata)
		state->handlers.metadata(state->context, metadata);
	return reader_state_define(state, &state->metadata, id, metadata);
}

void reader_state_forget_metadata(struct reader_state *state)
{
	struct nettrace_metadata *metadata;
	for (size_t i = 0; i < state->metadata.item_count; i++)
		release_schema(state, state->metadata.items[i]);
	MAP_FOR_EACH(metadata, &state->metadata.others)
		release_schema(state, metadata);
	reader_table_clear(&state->metadata);
}

void reader_state_free(struct reader_state *state)
{
	reader_state_forget_metadata(state);
	reader_table_clear(&state->threads);
	reader_table_clear(&state->stacks);
	reader_state_forget_labels(state);
	for (size_t i = 0; i < state->slab_count; i++)
		free(state->label_slabs[i]);
	free(state->label_slabs);
	for (size_t i = 0; i < state->header.key_count; i++) {
		free((void *)state->header.keys[i].key);
		free((void *)state->header.keys[i].value);
	}
	free((void *)state->header.keys);
}

static int add_v4_thread(struct reader_state *state, uint64_t tid, uint32_t sequence_before)
{
	if (state->threads.count >= MAX_V4_THREADS) {
		reader_table_clear(&state->threads);
		state->dropped_threads = true;
	}
	struct reader_thread *thread = xcalloc(1, sizeof(*thread));
	thread->sequence = state->dropped_threads ? sequence_before : 0;
	return reader_state_define(state, &state->threads, tid, thread);
}

int reader_state_advance_sequence(struct reader_state *state, uint64_t capture_thread, uint32_t sequence,
				  uint32_t delivered, uint64_t ticks)
{
	struct reader_thread *thread = reader_table_get(&state->threads, capture_thread);
	if (!thread && state->header.version == 4) {
		int rc = add_v4_thread(state, capture_thread, sequence - delivered);
		if (rc < 0)
			return rc;
		thread = reader_table_get(&state->threads, capture_thread);
	}
	if (!thread)
		return 0;
	// Numbers wrap. An event's goes back when a new thread has an old tid; a sequence point's is only a lower
	// bound.
	int32_t gap = (int32_t)(sequence - delivered - thread->sequence);
	if (gap > 0 && state->handlers.lost)
		state->handlers.lost(state->context, ticks, gap);
	if (gap > 0 || delivered)
		thread->sequence = sequence;
	return 0;
}
