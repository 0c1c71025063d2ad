// Internal to the trace model: a trace's bytes, which can be read any number of times.
#pragma once
#include "nettrace-reader/reader.h"
#include "trace/progress.h"

struct trace_input {
	char *name;  // For messages.
	int fd;	     // -1 between readings, if it is reopened.
	int copy_fd; // Takes what is read from a pipe, and replaces it at its end; else -1.
	off_t start;
	uint64_t size;	  // Of a pipe, it is known after the first reading.
	bool is_reopened; // For each piece that is read, so that any number of inputs need no descriptor.
};

// path "-" is standard input. Close it whatever this returns.
MUST_CHECK int trace_input_open(struct trace_input *input, const char *path, struct error *err);
// The same for nothing but a regular file. "-" is a name like any other.
MUST_CHECK int trace_input_open_regular(struct trace_input *input, const char *path, struct error *err);
// Gives up the descriptor of an input that trace_input_open_regular has opened. It is read by its name from now on.
void trace_input_let_go(struct trace_input *input);
void trace_input_close(struct trace_input *input);

// One reading, from the start. Zero it but for its first members.
struct input_feed {
	struct trace_input *input;
	struct nettrace_reader *reader;
	struct reading_progress *progress; // May be NULL.
	size_t piece_size;		   // 0 for the usual one.
	uint64_t offset;
};

// Feeds the reader the next piece. Returns 1, or 0 once the input has ended or the reader has failed. Only a failure to
// read is returned: nettrace_reader_finish has the reader's.
MUST_CHECK int input_feed_next(struct input_feed *feed, struct error *err);
// The same for all pieces.
MUST_CHECK int input_feed_all(struct input_feed *feed, struct error *err);
void reading_progress_end(struct reading_progress *progress);
