// How far the reading of a trace has come. Opening a trace is one pass over its files, and each scan is another.
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct reading_progress {
	const char *name;
	uint64_t done_bytes, size_bytes; // Of this pass. The size is 0 while it is unknown, as for a pipe.
	bool is_opening;
	bool is_over; // The last call of a pass, which may have ended early.
};

typedef void reading_observer(void *context, const struct reading_progress *progress);

// For all traces of this process from now on. It is called for every 128 KB.
void trace_observe_reading(reading_observer *observer, void *context);
