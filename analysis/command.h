// A question's scope in words, and the command that shows more under that scope.
#pragma once
#include "analysis/result.h"
#include "trace/scan.h"

// A new string: "rec-trace VERB FILE WORDS SCOPE", quoted for a shell. The words end with NULL. An option among them
// replaces the scope's option of that name, if it is spelled in full.
RETURNS_NEW char *next_command(const struct trace_scan *scan, const char *verb, const char *const *words);
#define NEXT_COMMAND(scan, verb, ...) next_command(scan, verb, (const char *const[]){ __VA_ARGS__ __VA_OPT__(, ) NULL })

struct time_range_text {
	char text[96];
};

// As --time takes it: "1.5,2". An end of 0 is the trace's. A set's start moves as files come and go, so there it is on
// the clock: "2026-12-31T03:12:01.5Z,+0.5s".
struct time_range_text time_range_text(const struct trace *trace, uint64_t from_ns, uint64_t to_ns);

// Adds the scope's options and times to a record. Returns a sentence that names them, which the record holds.
const struct result_value *scope_describe(const struct trace *trace, const struct trace_scope *scope,
					  struct result_value *record);
