// The rows that put the names and lines from debug files into a copy of a trace.
#pragma once
#include "trace/splice.h"

// A zeroed struct is empty.
struct symbolized_rows {
	struct spliced_row *items; // Ready for trace_splice.
	size_t count, capacity;
	uint64_t functions, methods, addresses; // How many got a name; lines; native lines.
};

// In place of any other scan. Free `rows` whatever this returns.
MUST_CHECK int symbolized_rows_find(struct trace *trace, struct symbolized_rows *rows, struct error *err);
// Also serves as a CLEANUP guard.
void symbolized_rows_free(struct symbolized_rows *rows);
