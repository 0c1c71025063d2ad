// Where a verb writes a file that it makes of a trace: --output, or else a name beside the trace.
#pragma once
#include "trace/trace.h"

#define SIDECAR_EXTENSION ".filtrace.json" // Unlike others, it follows the trace's own extension.
#define OUTPUT_CHOICE_HELP "A file, a folder, or - (default: beside the trace)"

// A zeroed struct is empty.
struct output_choice {
	char *path; // "-" for standard output. After the writing, the name that the file got.
	const char *extension;
	bool name_is_ours; // It then replaces no file.
};

// `name` words the output in a failure: "cannot write NAME".
typedef int output_writer(void *context, int fd, const char *name, struct error *err);

// The file name of a trace, or "trace" for standard input; of a set, its operands.
const char *trace_title(const struct trace *trace);

// `wanted` may be NULL. The name follows the first operand; that of a folder lies beside it. Fails if the output would
// be one of the traces. Free the choice whatever this returns.
MUST_CHECK int output_choose(struct output_choice *choice, const char *const *operands, size_t count,
			     const char *wanted, const char *extension, struct error *err);
// Also serves as a CLEANUP guard.
void output_choice_free(struct output_choice *choice);
bool output_choice_is_standard(const struct output_choice *choice);
// Fails if the output is a terminal. `what` is as in "pprof's format".
MUST_CHECK int output_choice_allow_binary(const struct output_choice *choice, const char *what, struct error *err);
// Where renaming is possible, an earlier file stays until the new one is whole.
MUST_CHECK int output_choice_write(struct output_choice *choice, output_writer *write, void *context,
				   struct error *err);
