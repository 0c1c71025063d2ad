#include "trace/native_blocks.h"

#include "base/alloc.h"
#include "base/map.h"
#include "events/native_blocks.h"
#include "trace/needs.h"

#define MAX_WEIGHT (UINT64_C(1) << 44)
// A recorder follows far fewer at a time. Beyond this many, all so far count as never freed.
#define MAX_OPEN_BLOCKS 500000

struct block_pairing {
	struct trace *trace;
	const struct trace_scope *scope;
	struct block_observer observer;
	struct map open;
	bool types[]; // By index.
};

uint64_t sampled_block_live_weight(const struct sampled_block *block)
{
	return (unsigned __int128)block->weight * block->live_size / block->size;
}

double sampled_block_variance(const struct sampled_block *block)
{
	uint64_t weight = sampled_block_live_weight(block);
	return (double)weight * (weight - MIN(weight, block->live_size));
}

static int compare_blocks(const void *left, const void *right)
{
	const struct sampled_block *a = *(struct sampled_block *const *)left,
				   *b = *(struct sampled_block *const *)right;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

static void give_survivors(void *context)
{
	struct block_pairing *pairing = context;
	CLEANUP(freep) struct sampled_block **sorted = xcalloc(pairing->open.count + 1, sizeof(*sorted));
	size_t count = 0;
	struct sampled_block *block;
	MAP_FOR_EACH(block, &pairing->open)
		sorted[count++] = block;
	qsort(sorted, count, sizeof(*sorted), compare_blocks);
	for (size_t i = 0; i < count; i++)
		pairing->observer.survived(pairing->observer.context, sorted[i]);
	map_free_with_values(&pairing->open);
}

static void add_block(struct block_pairing *pairing, const struct trace_event *event)
{
	struct native_alloc_event read = native_alloc_event_read(event->payload);
	if (!read.size || !trace_scope_has_time(pairing->scope, event->time_ns) ||
	    !trace_scope_has_event(pairing->scope, pairing->trace, event))
		return;
	const struct trace_stack *stack = trace_detailed_stack_of(pairing->trace, event, pairing->observer.detail);
	if (!trace_scope_has_stack(pairing->scope, stack))
		return;
	if (pairing->open.count == MAX_OPEN_BLOCKS)
		give_survivors(pairing);
	struct sampled_block *block =
		map_find_or_add(&pairing->open, hash_pair(event->thread->process->index, read.id), sizeof(*block));
	*block = (struct sampled_block){
		read.id,   event->time_ns, read.age_ns, read.size,	MIN(read.weight, MAX_WEIGHT),
		read.size, event->thread,  stack,	read.is_mapping
	};
}

static void free_block(struct block_pairing *pairing, const struct trace_event *event)
{
	struct native_free_event read = native_free_event_read(event->payload);
	uint64_t key = hash_pair(event->thread->process->index, read.id);
	struct sampled_block *block = map_get(&pairing->open, key);
	if (!block || event->time_ns >= pairing->scope->to_ns)
		return;
	block->live_size -= MIN(read.size, block->live_size);
	if (block->live_size)
		return;
	if (pairing->observer.freed)
		pairing->observer.freed(pairing->observer.context, block, event->time_ns);
	free(map_remove(&pairing->open, key));
}

// Their frees may lie in the hole. A dump restates those that are left.
static void forget_before_hole(void *context, const struct trace_host *host, uint64_t time_ns)
{
	struct block_pairing *pairing = context;
	struct map kept = { 0 };
	struct sampled_block *block;
	MAP_FOR_EACH(block, &pairing->open) {
		const struct trace_process *process = block->thread->process;
		uint64_t next_ns =
			trace_covered_since(process, MIN(process->recorded.to_ns, pairing->scope->to_ns - 1));
		if (process->host == host && next_ns > time_ns)
			free(block);
		else
			map_put(&kept, MAP_KEY(block, &pairing->open), block);
	}
	map_free(&pairing->open);
	pairing->open = kept;
}

static int visit(void *context, const struct trace_event *event)
{
	(strcmp(event->type->name, NATIVE_FREE_EVENT) == 0 ? free_block : add_block)(context, event);
	return 0;
}

static void release(void *context)
{
	struct block_pairing *pairing = context;
	if (pairing->observer.release)
		pairing->observer.release(pairing->observer.context);
	map_free_with_values(&pairing->open);
	free(pairing);
}

struct trace_listener native_blocks_listener(struct trace *trace, const struct trace_scope *scope,
					     struct block_observer observer)
{
	const struct trace_contents *contents = trace_contents(trace);
	struct block_pairing *pairing = xcalloc(1, sizeof(*pairing) + contents->type_count * sizeof(bool));
	*pairing = (struct block_pairing){ trace, scope, .observer = observer };
	for (size_t i = 0; i < contents->type_count; i++)
		pairing->types[i] = trace_event_type_serves(contents->types[i], NEED_NATIVE_BLOCKS);
	return (struct trace_listener){ visit,
					pairing,
					.types = pairing->types,
					.takes_all_times = true,
					.takes_all_threads = true,
					.cut = forget_before_hole,
					.end = give_survivors,
					.release = release };
}
