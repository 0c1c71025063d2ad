// The sampled native blocks that were allocated and not freed. Restating them shows a leak that is slower than a trace
// is long. A zeroed struct is empty.
#pragma once
#include "record/sinks/trace_writer.h"

struct open_blocks {
	struct map by_id;
	size_t swept_count; // How many were left when those of ended processes were last dropped.
};

// For each event before the trace that is to begin.
void open_blocks_pass(struct open_blocks *open, const struct event *event);
// Writes their allocations as of that time.
void open_blocks_restate(const struct open_blocks *open, struct trace_writer *writer, uint64_t time_ns);
void open_blocks_free(struct open_blocks *open);
