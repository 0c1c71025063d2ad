// The sink that streams one trace to a file or a pipe.
#pragma once
#include "record/sinks/encoder.h"
#include "record/sinks/sink.h"
#include "record/sinks/trace_file.h"

struct trace_sink {
	struct sink sink;
	struct encoder *encoder;
	struct trace_file *file; // NULL until it is published.
	uint64_t flushed_ns;
};

// Until it is published, it keeps what it gets in memory.
void trace_sink_init(struct trace_sink *trace, const struct encoder_settings *settings);
// Takes over the file, even when it fails.
MUST_CHECK int trace_sink_publish(struct trace_sink *trace, struct output_file *file, struct error *err);
// Ends the trace and waits for the file. Returns the first failure to write it.
MUST_CHECK int trace_sink_finish(struct trace_sink *trace, uint64_t end_ns, uint64_t *ret_size, struct error *err);
void trace_sink_free(struct trace_sink *trace);
