// The runtime (ep-buffer-manager.c) gives each thread that writes a piece of 100 KB, and takes it back at the next
// flush. A thread that still has n pieces gets one of (n + 1) * 100 KB.
#include "dotnet/buffer_gauge.h"

#include "base/macros.h"

#define PIECE_SIZE (100 << 10)
#define EVENT_HEADER_SIZE 96
#define SLACK_FACTOR 2 // A thread's newest piece can be as large as all its others, and still empty.

static void open_period(struct buffer_gauge *gauge, const struct gauged_event *event)
{
	map_free(&gauge->previous.threads);
	gauge->previous = gauge->current;
	if (event->time_ns > gauge->received_ns) { // The buffer has been empty.
		map_free(&gauge->previous.threads);
		gauge->previous = (struct gauge_period){ .first_event_ns = event->time_ns };
	}
	gauge->current = (struct gauge_period){ .first_event_ns = event->time_ns };
	gauge->opened_ns = event->received_ns;
	gauge->last_tid = 0;
}

void buffer_gauge_add(struct buffer_gauge *gauge, const struct gauged_event *event)
{
	if (!gauge->opened_ns || (event->is_oldest && event->time_ns > gauge->opened_ns))
		open_period(gauge, event);
	gauge->received_ns = event->received_ns;
	struct gauge_period *current = &gauge->current, *previous = &gauge->previous;
	// A thread's events come in runs. No more threads are remembered than the buffer has pieces.
	if (event->tid != gauge->last_tid && current->thread_bytes <= gauge->size &&
	    !map_put(&current->threads, event->tid, gauge))
		current->thread_bytes += map_get(&previous->threads, event->tid) ? 2 * PIECE_SIZE : PIECE_SIZE;
	gauge->last_tid = event->tid;
	current->event_bytes += EVENT_HEADER_SIZE + event->size;

	size_t refused = 2 * PIECE_SIZE, events = buffer_gauge_recent_bytes(gauge);
	if (refused + previous->thread_bytes + current->thread_bytes + SLACK_FACTOR * events < gauge->size)
		return;
	gauge->full_from_ns = gauge->full_from_ns ?: previous->first_event_ns;
	gauge->full_until_ns = event->received_ns;
	// Busy threads that fill the buffer lose events of their own, which are counted. Many quiet ones need not.
	size_t pieces = MAX(previous->threads.count, current->threads.count) * PIECE_SIZE;
	gauge->was_likely_full |= refused + pieces + events >= gauge->size;
}

size_t buffer_gauge_recent_bytes(const struct buffer_gauge *gauge)
{
	return gauge->previous.event_bytes + gauge->current.event_bytes;
}

void buffer_gauge_free(struct buffer_gauge *gauge)
{
	map_free(&gauge->previous.threads);
	map_free(&gauge->current.threads);
}
