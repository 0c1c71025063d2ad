// usage: splice FILE STEP
// Writes a copy of the trace to standard output, with a RecTrace/Trigger row after every STEP-th event.
#include "trace/splice.h"

#include <stdio.h>

#include "base/text.h"
#include "events/own_events.h"

int main(int argc, char **argv)
{
	CLEANUP(trace_destroyp) struct trace *trace = NULL;
	struct error err = { .cause = "usage: splice FILE STEP" };
	int rc = argc == 3 ? trace_open(argv[1], &trace, &err) : -EINVAL;
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	text_to_utf16z(&payload, "spliced");
	text_to_utf16z(&payload, "");
	CLEANUP(freep) struct spliced_row *rows = NULL;
	size_t count = 0, capacity = 0;
	for (uint64_t i = 0; rc == 0 && i < trace_contents(trace)->event_count; i += strtoul(argv[2], NULL, 10))
		*ARRAY_PUSH(rows, count, capacity) = (struct spliced_row){ i, &own_trigger, payload };
	if (rc == 0)
		rc = trace_splice(trace, rows, count, STDOUT_FILENO, "the copy", &err);
	if (rc < 0)
		fprintf(stderr, "%s\n", err.cause);
	return rc < 0;
}
