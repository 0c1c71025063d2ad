// The stream of --profile leaks: sorts its events for the follower of objects, and puts what that gives on the queue.
#pragma once
#include "dotnet/stream.h"
#include "nettrace-reader/reader.h"

struct object_stream;

// Borrows source. Events that find no room on the queue are added to *unkept_count.
struct object_stream *object_stream_create(struct stream_source *source, unsigned pointer_size, uint64_t *unkept_count);
// Gives out what it holds, as of that time.
void object_stream_destroy(struct object_stream *objects, uint64_t end_ns);

bool object_stream_wants(const struct event_schema *schema);
void object_stream_add(struct object_stream *objects, const struct nettrace_event *event, uint64_t time_ns);
// Events up to that time were lost.
void object_stream_lose(struct object_stream *objects, uint64_t until_ns);
// Whether events wait for a later one to show that none precedes them.
bool object_stream_holds_events(const struct object_stream *objects);
// Call it when the runtime has sent all that it had.
void object_stream_flush(struct object_stream *objects);
