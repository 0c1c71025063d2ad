#include "dotnet/event_sorter.h"

#include "base/memory_budget.h"

struct sorter_entry {
	struct stream_event event;
	uint64_t number;
	size_t size;
	uint64_t data[]; // The frames, then the payload.
};

static bool precedes(const struct sorter_entry *a, const struct sorter_entry *b)
{
	return a->event.time_ns != b->event.time_ns ? a->event.time_ns < b->event.time_ns : a->number < b->number;
}

// The entries are a binary heap.
void event_sorter_add(struct event_sorter *sorter, const struct stream_event *event)
{
	size_t frames_size = event->frame_count * sizeof(uint64_t);
	size_t size = sizeof(struct sorter_entry) + frames_size + event->payload.left;
	struct sorter_entry *entry = xmalloc(size);
	*entry = (struct sorter_entry){ *event, sorter->added_count++, size };
	if (frames_size)
		memcpy(entry->data, event->frames, frames_size);
	entry->event.frames = entry->data;
	entry->event.payload.pos = memcpy(entry->data + event->frame_count, event->payload.pos, event->payload.left);
	sorter->bytes += size;
	(void)ARRAY_PUSH(sorter->entries, sorter->count, sorter->capacity);
	size_t at = sorter->count - 1;
	for (; at && precedes(entry, sorter->entries[(at - 1) / 2]); at = (at - 1) / 2)
		sorter->entries[at] = sorter->entries[(at - 1) / 2];
	sorter->entries[at] = entry;
}

static struct sorter_entry *take_oldest(struct event_sorter *sorter)
{
	struct sorter_entry **entries = sorter->entries, *oldest = entries[0], *last = entries[--sorter->count];
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < sorter->count; at = child) {
		child += child + 1 < sorter->count && precedes(entries[child + 1], entries[child]);
		if (!precedes(entries[child], last))
			break;
		entries[at] = entries[child];
	}
	entries[at] = last;
	sorter->bytes -= oldest->size;
	return oldest;
}

void event_sorter_release(struct event_sorter *sorter, uint64_t until_ns, stream_event_visitor *visit, void *context)
{
	while (sorter->count && sorter->entries[0]->event.time_ns <= until_ns) {
		struct sorter_entry *entry = take_oldest(sorter);
		visit(context, &entry->event);
		free(entry);
	}
}

void event_sorter_make_room(struct event_sorter *sorter, stream_event_visitor *visit, void *context)
{
	while (sorter->count && !memory_share_holds(MEMORY_DOTNET_QUEUE, sorter->bytes))
		event_sorter_release(sorter, sorter->entries[0]->event.time_ns, visit, context);
}

void event_sorter_free(struct event_sorter *sorter)
{
	for (size_t i = 0; i < sorter->count; i++)
		free(sorter->entries[i]);
	free(sorter->entries);
	*sorter = (struct event_sorter){ 0 };
}
