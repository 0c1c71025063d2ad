#include "record/restate/open_blocks.h"

#include "events/native_blocks.h"
#include "events/own_events.h"

#define FEWEST_TO_SWEEP 1024

// The event has no payload.
struct open_block {
	struct native_alloc_event block;
	struct event event;
};

static void open_block_destroy(struct open_block *open)
{
	event_release(&open->event);
	free(open);
}

static void forget_ended(struct open_blocks *open, uint64_t time_ns)
{
	struct map kept = { 0 };
	struct open_block *block;
	MAP_FOR_EACH(block, &open->by_id) {
		if (process_had_ended(block->event.thread->process, time_ns))
			open_block_destroy(block);
		else
			map_put(&kept, block->block.id, block);
	}
	map_free(&open->by_id);
	*open = (struct open_blocks){ kept, kept.count };
}

void open_blocks_pass(struct open_blocks *open, const struct event *event)
{
	if (event->source != SOURCE_KERNEL_EVENTS || !event->type ||
	    strcmp(event->type->schema->provider, PROVIDER_OWN) != 0)
		return;
	struct cursor payload = cursor_over(event->data, event->payload_size);
	if (event->type->schema->id == OWN_NATIVE_ALLOC) {
		if (open->by_id.count >= MAX(2 * open->swept_count, FEWEST_TO_SWEEP))
			forget_ended(open, event->time_ns);
		struct open_block *block = xmalloc(sizeof(*block));
		block->block = native_alloc_event_read(payload);
		block->event = *event;
		block->event.has_activity_id = block->event.has_related_id = false;
		thread_ref(event->thread);
		stack_ref(event->stack);
		map_put(&open->by_id, block->block.id, block);
	} else if (event->type->schema->id == OWN_NATIVE_FREE) {
		struct native_free_event freed = native_free_event_read(payload);
		struct open_block *block = map_get(&open->by_id, freed.id);
		if (block && freed.size >= block->block.size) {
			open_block_destroy(map_remove(&open->by_id, freed.id));
		} else if (block) {
			block->block.weight -= (unsigned __int128)block->block.weight * freed.size / block->block.size;
			block->block.size -= freed.size;
		}
	}
}

void open_blocks_restate(const struct open_blocks *open, struct trace_writer *writer, uint64_t time_ns)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	const struct open_block *block;
	MAP_FOR_EACH(block, &open->by_id) {
		if (process_had_ended(block->event.thread->process, time_ns))
			continue;
		struct native_alloc_event restated = block->block;
		restated.age_ns = time_ns > block->event.time_ns ? time_ns - block->event.time_ns : 1;
		bytes.size = 0;
		buffer_put(&bytes, &block->event, offsetof(struct event, data));
		native_alloc_event_put(&bytes, &restated);
		struct event *event = (struct event *)bytes.data;
		event->time_ns = time_ns;
		trace_writer_put(writer, event);
	}
}

void open_blocks_free(struct open_blocks *open)
{
	struct open_block *block;
	MAP_FOR_EACH(block, &open->by_id)
		open_block_destroy(block);
	map_free(&open->by_id);
}
