// The end of a trace whose file has failed. The encoder has moved on from what the file holds, so these blocks define
// anew all that they use.
#pragma once
#include "nettrace-writer/writer.h"
#include "record/sinks/summary.h"

#define STOP_OUTPUT_FAILED "the trace could not be written"

// A trace up to the end of one batch.
struct trace_state {
	uint64_t size;
	struct nettrace_position position;
	struct source_counts sources[SOURCE_COUNT];
	uint64_t stack_count, approximate_count, late_count, later_wait_parts;
	uint64_t gap_revision;
};

// Blocks that can follow `held`, in less than TRACE_FILE_RESERVE bytes: the losses that `sources` has beyond it, the
// failure, as many of the gaps that it lacks as fit, and the closing events.
struct buffer last_words_make(const struct trace_state *held, const struct source_counts sources[SOURCE_COUNT],
			      const struct gap *failure, const struct gaps *gaps, uint64_t start_ns, uint64_t end_ns);
