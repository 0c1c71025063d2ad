// The diagnosis that follows a recording with --profile triage, async, leaks or native-leaks, and each of its dumps.
//
// It is `rec-trace diagnose --brief` in a process of its own, with limits on memory and time. So it cannot hold up the
// recording or harm the trace, and its failure is only a line on standard error.
#pragma once
#include <sys/types.h>

#include "cli/stop_signals.h"
#include "record/sinks/summary.h"

// The first argument of that process.
#define CLOSING_DIAGNOSIS_VERB "--closing-diagnosis"

// A zeroed struct is ready for use.
struct closing_diagnosis {
	size_t trace_index; // Of the dump that is being read, or is next.
	bool is_started;
	pid_t pid; // 0 once it has ended.
	int output_fd;
	const char *failure; // Or NULL.
};

// While the recording runs: goes on with the first `dump_count` dumps, and never blocks. Returns whether a diagnosis is
// ready to be printed.
bool closing_diagnosis_advance(struct closing_diagnosis *diagnosis, const struct summary *summary, size_t dump_count);
void closing_diagnosis_print(struct closing_diagnosis *diagnosis, const struct summary *summary);
// After the summary: waits for the rest and prints it. A stop signal, which must be fatal by now, only ends the wait.
void closing_diagnosis_finish(struct closing_diagnosis *diagnosis, const struct summary *summary,
			      const struct stop_signals *signals);

int closing_diagnosis_main(int argc, char **argv);
