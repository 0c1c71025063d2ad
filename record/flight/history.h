// The recent past of a recording, as events that keep their threads, stacks and names alive. Events are numbered from 0
// as they come, and leave from the old end. A zeroed struct is an empty one.
#pragma once
#include "record/events/event.h"

struct history_chunk;

// Valid while the event that it stands at is in the history.
struct history_cursor {
	struct history_chunk *chunk;
	size_t offset;
	uint64_t number;
};

struct history {
	struct history_cursor oldest;
	struct history_chunk *newest;
	uint64_t end_number;
	size_t bytes; // The size of the events, plus an estimate of what only they keep alive.
};

void history_add(struct history *history, const struct event *event);
// The event at the cursor, or NULL at the end.
const struct event *history_peek(const struct history *history, struct history_cursor cursor);
// Moves past the event that history_peek gave.
void history_advance(struct history_cursor *cursor, const struct event *event);
// The history must not be empty.
void history_drop_oldest(struct history *history);
void history_free(struct history *history);
