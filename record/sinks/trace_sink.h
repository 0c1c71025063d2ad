// The output that streams one trace to a file or a pipe.
#pragma once
#include "record/sinks/output.h"

#define STOP_MAX_SIZE "the trace reached --max-size"

// Writes to summary->path. With max_size, the trace ends before it would grow past that.
MUST_CHECK int trace_sink_create(struct summary *summary, uint64_t max_size, struct output **ret, struct error *err);
