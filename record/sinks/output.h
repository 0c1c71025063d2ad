// The sink that makes a recording's files: one trace that streams to disk, or the dumps of a flight recorder.
#pragma once
#include "record/sinks/trace_writer.h"

// It keeps the summary's size and list of files up to date.
struct output {
	struct sink sink;
	struct trace_context context; // The caller may add a tally and interrupts before the start.
	// Once the sources have started. Until then no file has changed.
	int (*start)(struct output *output, const struct encoder_settings *settings, struct error *err);
	// For SIGUSR2; may be NULL.
	void (*dump)(struct output *output, uint64_t time_ns);
	// Ends the trace and waits for the disk. Returns the first failure to write.
	int (*finish)(struct output *output, uint64_t end_ns, struct error *err);
	void (*destroy)(struct output *output);
	const char *stop_reason; // Set when the recording has to end on its account.
};
