// Turns the bytes of one session's stream into messages on the queue. It does no I/O on the stream.
#pragma once
#include "dotnet/event_layouts.h"
#include "dotnet/queue.h"
#include "dotnet/thread_ids.h"

struct dotnet_stream;

enum stream_content {
	STREAM_EVENTS, // What the user asked for.
	STREAM_NAMES,  // Methods and modules, live or from a rundown.
};

// The process that a stream comes from, and where its messages go.
struct stream_source {
	pid_t pid;
	pid_t inner_pid;
	int64_t clock_offset_ns;
	struct thread_ids threads;
	bool hide_method_loads; // From STREAM_EVENTS.
	bool names_lost;	// Set when a method or module was dropped, by the runtime or for want of room.
	struct dotnet_queue *queue;
	struct event_layouts *layouts;
};

// Borrows source.
struct dotnet_stream *stream_create(enum stream_content content, struct stream_source *source);
// Reports the losses that it still holds.
void stream_destroy(struct dotnet_stream *stream);

// A failure is final. It means that the stream is malformed, or with -ENOMEM that it outgrew the memory budget.
MUST_CHECK int stream_feed(struct dotnet_stream *stream, const void *bytes, size_t size);
bool stream_has_ended(const struct dotnet_stream *stream);
