#include "nettrace-reader/trace.h"

#include <malloc.h>

#include "base/alloc.h"

#define ENTRY_OVERHEAD (4 * sizeof(struct map_slot)) // A map has spare slots, and malloc a header.
// Version 4 never says that a thread has ended, so the table is emptied when it gets this large.
#define MAX_V4_THREADS 65536

static size_t entry_cost(void *value)
{
	return value ? malloc_usable_size(value) + ENTRY_OVERHEAD : 0;
}

void table_remove(struct table *table, uint64_t id)
{
	void *value = map_remove(&table->map, id);
	table->bytes -= entry_cost(value);
	free(value);
}

void table_clear(struct table *table)
{
	void *value;
	MAP_FOR_EACH(value, &table->map)
		free(value);
	map_free(&table->map);
	table->bytes = 0;
}

static int check_memory(struct trace *trace)
{
	size_t bytes = trace->metadata.bytes + trace->threads.bytes + trace->stacks.bytes + trace->labels.bytes;
	if (bytes + trace->key_bytes <= trace->memory_limit)
		return 0;
	trace->problem = "it defines too much between two sequence points";
	return -E2BIG;
}

int trace_define(struct trace *trace, struct table *table, uint64_t id, void *value)
{
	void *earlier = map_put(&table->map, id, value);
	table->bytes += entry_cost(value) - entry_cost(earlier);
	free(earlier);
	return check_memory(trace);
}

static void release_schema(struct trace *trace, struct trace_metadata *metadata)
{
	if (trace->handlers.forget)
		trace->handlers.forget(trace->context, metadata);
	trace->metadata.bytes -= entry_cost((void *)metadata->schema);
	free((void *)metadata->schema);
}

int trace_define_metadata(struct trace *trace, uint64_t id, struct event_schema *schema)
{
	if (!schema)
		return trace_malformed(trace, "the description of an event is incomplete");
	struct trace_metadata *earlier = map_get(&trace->metadata.map, id);
	if (earlier)
		release_schema(trace, earlier);
	struct trace_metadata *metadata = xcalloc(1, sizeof(*metadata));
	metadata->schema = schema;
	trace->metadata.bytes += entry_cost(schema);
	if (trace->handlers.metadata)
		trace->handlers.metadata(trace->context, metadata);
	return trace_define(trace, &trace->metadata, id, metadata);
}

void trace_forget_metadata(struct trace *trace)
{
	struct trace_metadata *metadata;
	MAP_FOR_EACH(metadata, &trace->metadata.map)
		release_schema(trace, metadata);
	table_clear(&trace->metadata);
}

void trace_free(struct trace *trace)
{
	trace_forget_metadata(trace);
	table_clear(&trace->threads);
	table_clear(&trace->stacks);
	table_clear(&trace->labels);
	for (size_t i = 0; i < trace->header.key_count; i++) {
		free((void *)trace->header.keys[i].key);
		free((void *)trace->header.keys[i].value);
	}
	free((void *)trace->header.keys);
}

static int add_v4_thread(struct trace *trace, uint64_t tid, uint32_t sequence_before)
{
	if (trace->threads.map.count >= MAX_V4_THREADS) {
		table_clear(&trace->threads);
		trace->dropped_threads = true;
	}
	struct thread *thread = xcalloc(1, sizeof(*thread));
	thread->sequence = trace->dropped_threads ? sequence_before : 0;
	return trace_define(trace, &trace->threads, tid, thread);
}

int trace_advance_sequence(struct trace *trace, uint64_t capture_thread, uint32_t sequence, uint32_t delivered,
			   uint64_t ticks)
{
	struct thread *thread = map_get(&trace->threads.map, capture_thread);
	if (!thread && trace->header.version == 4) {
		int rc = add_v4_thread(trace, capture_thread, sequence - delivered);
		if (rc < 0)
			return rc;
		thread = map_get(&trace->threads.map, capture_thread);
	}
	if (!thread)
		return 0;
	// Numbers wrap. An event's goes back when a new thread has an old tid; a sequence point's is only a lower
	// bound.
	int32_t gap = (int32_t)(sequence - delivered - thread->sequence);
	if (gap > 0 && trace->handlers.lost)
		trace->handlers.lost(trace->context, ticks, gap);
	if (gap > 0 || delivered)
		thread->sequence = sequence;
	return 0;
}
