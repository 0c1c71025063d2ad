// Copies a trace of version 6 with rows added. All that it had stays, also what this program does not understand.
#pragma once
#include "trace/trace.h"

// It gets the thread and the time of the event that it follows.
struct spliced_row {
	uint64_t after_ordinal;
	const struct event_schema *schema;
	struct buffer payload;
};

// The rows are sorted by ordinal. A damaged trace stays damaged at the same event. `name` words the output in a
// failure: "cannot write NAME".
MUST_CHECK int trace_splice(const struct trace *trace, const struct spliced_row *rows, size_t count, int fd,
			    const char *name, struct error *err);
