// Puts a stream's events in order of time. The runtime sends each thread's events in batches, and flags those before
// which nothing older follows. A zeroed struct is empty.
#pragma once
#include <sys/types.h>

#include "base/buffer.h"
#include "base/cursor.h"

struct stream_event {
	uint64_t time_ns;
	uint32_t id;
	pid_t tid, inner_tid;
	const uint64_t *frames;
	size_t frame_count;
	struct cursor payload;
};

struct event_sorter {
	struct sorter_entry **entries;
	size_t count, capacity;
	size_t bytes;
	uint64_t added_count;
};

typedef void stream_event_visitor(void *context, const struct stream_event *event);

// Copies the event.
void event_sorter_add(struct event_sorter *sorter, const struct stream_event *event);
// Visits and drops the events up to that time. Those of equal times keep their order.
void event_sorter_release(struct event_sorter *sorter, uint64_t until_ns, stream_event_visitor *visit, void *context);
// Visits and drops the oldest events until the rest fits into MEMORY_DOTNET_QUEUE, whatever their times.
void event_sorter_make_room(struct event_sorter *sorter, stream_event_visitor *visit, void *context);
void event_sorter_free(struct event_sorter *sorter);
