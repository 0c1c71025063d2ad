// Internal to the trace model: a trace's bytes, which can be read any number of times.
#pragma once
#include "nettrace-reader/reader.h"

struct trace_input {
	char *name; // For messages.
	int fd;
	int copy_fd; // Takes what is read from a pipe, and replaces it at its end; else -1.
	off_t start;
	uint64_t size; // Known after the first reading.
};

// path "-" is standard input. Close it whatever this returns.
MUST_CHECK int trace_input_open(struct trace_input *input, const char *path, struct error *err);
// The same for nothing but a regular file. "-" is a name like any other.
MUST_CHECK int trace_input_open_regular(struct trace_input *input, const char *path, struct error *err);
void trace_input_close(struct trace_input *input);
// Feeds the reader from the start, until the input ends, the reader fails, or *stop is set. Only a failure to read is
// returned: nettrace_reader_finish has the reader's.
MUST_CHECK int trace_input_feed(struct trace_input *input, struct nettrace_reader *reader, const int *stop,
				struct error *err);
