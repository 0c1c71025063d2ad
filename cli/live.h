// --live: prints each event as a line while the recording runs. A thread of its own does the writing, so a slow or
// closed reader costs lines, and never events of the trace.
#pragma once
#include "record/sinks/sink.h"

struct live;

// Borrows fd. With json, each line is an object that also holds the stack.
struct live *live_create(bool json, int fd);
void live_destroy(struct live *live);

// Its put always returns true. It lasts as long as live.
struct sink *live_sink(struct live *live);
// After the last event. Gives the reader a bounded time for the rest, and returns how many lines it never got.
uint64_t live_finish(struct live *live);
