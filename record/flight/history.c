#include "record/flight/history.h"

#define CHUNK_SIZE (128 * 1024 - 64) // Above the size of any event. With the headers, it fills whole pages.
// The estimated size of an ended process, with its threads and the names in its stacks.
#define PROCESS_COST 4096

struct history_chunk {
	struct history_chunk *next;
	size_t size;
	uint8_t events[CHUNK_SIZE];
};

static size_t own_cost(const struct event *event)
{
	return event_size(event) + (event->kind == EVENT_PROCESS_END ? PROCESS_COST : 0);
}

void history_add(struct history *history, const struct event *event)
{
	size_t size = event_size(event);
	if (!history->newest || history->newest->size + size > CHUNK_SIZE) {
		struct history_chunk *chunk = xmalloc(sizeof(*chunk));
		chunk->next = NULL;
		chunk->size = 0;
		*(history->newest ? &history->newest->next : &history->oldest.chunk) = chunk;
		history->newest = chunk;
	}
	memcpy(history->newest->events + history->newest->size, event, size);
	history->newest->size += size;
	history->end_number++;
	history->bytes += own_cost(event);
	if (event->thread)
		thread_ref(event->thread);
	history->bytes += stack_hold(stack_ref(event->stack), HOLDER_HISTORY);
}

// A cursor stays at the end of a chunk until it moves again, since the next chunk may not be there yet.
static struct history_cursor skip_chunk_end(struct history_cursor cursor)
{
	return cursor.offset < cursor.chunk->size ? cursor
						  : (struct history_cursor){ cursor.chunk->next, 0, cursor.number };
}

const struct event *history_peek(const struct history *history, struct history_cursor cursor)
{
	if (cursor.number == history->end_number)
		return NULL;
	cursor = skip_chunk_end(cursor);
	return (const struct event *)(cursor.chunk->events + cursor.offset);
}

void history_advance(struct history_cursor *cursor, const struct event *event)
{
	*cursor = skip_chunk_end(*cursor);
	cursor->offset += event_size(event);
	cursor->number++;
}

static void free_chunks(struct history_chunk *first, const struct history_chunk *end)
{
	for (struct history_chunk *next; first != end; first = next) {
		next = first->next;
		free(first);
	}
}

void history_drop_oldest(struct history *history)
{
	struct history_chunk *first = history->oldest.chunk;
	struct event *event = (struct event *)history_peek(history, history->oldest);
	history_advance(&history->oldest, event);
	history->bytes -= own_cost(event);
	history->bytes -= stack_let_go(event->stack, HOLDER_HISTORY);
	event_release(event);
	free_chunks(first, history->oldest.chunk);
}

void history_free(struct history *history)
{
	while (history->oldest.number < history->end_number)
		history_drop_oldest(history);
	free_chunks(history->oldest.chunk, NULL);
	*history = (struct history){ 0 };
}
