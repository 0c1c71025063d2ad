// Internal to the trace model: from the headers of many files, which host each is of, where it lies on the clock, and
// whether it is to be read.
#pragma once
#include "trace/trace.h"

struct model_file;

// Gives the trace its files, its hosts and its start. No file holds a descriptor afterwards, but for a pipe's copy.
MUST_CHECK int file_set_choose(struct trace *trace, const struct trace_selection *selection, struct error *err);
// The same for one file, of which nothing is read yet.
MUST_CHECK int file_set_choose_one(struct trace *trace, const struct trace_selection *selection, struct error *err);
// Completes that file and its host.
void file_set_learn_header(struct trace *trace, const struct nettrace_file_header *header);

// NULL if it has no such key.
const char *file_header_value(const struct nettrace_file_header *header, const char *key);
// ERROR_INPUT for a range that holds nothing of a trace that runs between those instants.
int fail_to_meet_clock(const struct clock_range *range, uint64_t first_unix_ns, uint64_t last_unix_ns,
		       struct error *err);
