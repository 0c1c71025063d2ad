// What the verbs that read a trace share: the operands, the scope's options, --symbols and --json.
#pragma once
#include <argp.h>

#include "trace/scope.h"

#define MAX_SYMBOL_PLACES 64

// A verb numbers its own long options from OPTION_VERB_FIRST.
enum {
	OPTION_PROCESS = 'p',
	OPTION_THREAD = 't',
	OPTION_TIME = 0x200,
	OPTION_JSON,
	OPTION_APP,
	OPTION_SYMBOLS,
	OPTION_POD,
	OPTION_ROUTE,
	OPTION_TRACE_ID,
	OPTION_ACTIVITY,
	OPTION_ROOT,
	OPTION_BENCHMARK,
	OPTION_PHYSICAL,
	OPTION_HOST,
	OPTION_BEFORE,
	OPTION_AFTER,
	OPTION_VERB_FIRST,
};

// Rows for a verb's table of options.
// clang-format off
#define TRACE_SYMBOLS_OPTION \
	{ "symbols", OPTION_SYMBOLS, "FOLDER|URL", 0, \
	  "Take debug files and PDBs from this folder or server; 'debuginfod' stands for DEBUGINFOD_URLS; repeatable", 0 }
#define TRACE_SCOPE_OPTIONS \
	TRACE_SYMBOLS_OPTION, \
	{ "host", OPTION_HOST, "NAME", 0, "Only the files of this machine; a final * stands for any text", 0 }, \
	{ "process", OPTION_PROCESS, "NAME|PID", 0, "Only this process, or those of this name", 0 }, \
	{ "pod", OPTION_POD, "NAMESPACE/NAME", 0, "Only this pod, or with /CONTAINER that container; * stands for any text", 0 }, \
	{ "thread", OPTION_THREAD, "NAME|TID", 0, "Only this thread, or those of this name", 0 }, \
	{ "route", OPTION_ROUTE, "ROUTE", 0, "Only what was done for the requests to this route, as in 'GET /orders/{id}'", 0 }, \
	{ "trace-id", OPTION_TRACE_ID, "ID", 0, "Only what was done for the requests with this trace id or traceparent", 0 }, \
	{ "activity", OPTION_ACTIVITY, "NAME", 0, "Only what was done for the spans of this name, or between NAMEStart and NAMEStop", 0 }, \
	{ "root", OPTION_ROOT, "FUNCTION", 0, "Only the stacks that hold this function, from there down", 0 }, \
	{ "benchmark", OPTION_BENCHMARK, NULL, 0, "Only the workload that BenchmarkDotNet measured", 0 }, \
	{ "physical", OPTION_PHYSICAL, NULL, 0, "Stacks as their threads had them: with finished async methods, without inferred callers", 0 }, \
	{ "app", OPTION_APP, "PATTERN", 0, "The assemblies that are your own code, if not the app's projects; may be repeated", 0 }, \
	{ "time", OPTION_TIME, "A,B", 0, "Only from A to B after the start, as in 1.5,2 or 500ms, or ,10s; or on the clock, as in 03:12 or 03:12Z,+5m or 2026-12-31", 0 }
#define TRACE_COMPARISON_OPTIONS \
	{ "before", OPTION_BEFORE, "A,B", 0, "The time to compare with, in the first trace or the only one", 0 }, \
	{ "after", OPTION_AFTER, "A,B", 0, "The time to compare, in the second trace or the only one", 0 }
#define TRACE_JSON_OPTION { "json", OPTION_JSON, NULL, 0, "Print JSON", 0 }
// clang-format on

#define TRACE_OPERANDS "FILE|FOLDER..."
#define MAX_APP_PATTERNS 256

// A zeroed struct is ready for use.
struct trace_options {
	const char **paths; // The operands.
	size_t path_count, path_capacity;
	struct scope_options scope;
	const char *symbols[MAX_SYMBOL_PLACES];
	size_t symbols_count;
	bool names_from_local_files; // As with --symbols, even if that names no place.
	const char *app_patterns[MAX_APP_PATTERNS];
	size_t app_pattern_count;
	bool json;
	bool reads_requests; // The verb does, whatever its scope. This only saves a pass over the file.
	const char *before_times, *after_times; // For a verb that compares.
};

void trace_options_free(struct trace_options *options);

// An option_handler for the options above and the operands.
int trace_options_handle(void *trace_options, int key, const char *value, struct error *err);

// Start with a zeroed struct.
struct scoped_trace {
	struct trace *trace;
	struct trace_scope scope;
	const char *printed_warning;
	struct symbol_path *symbols; // NULL if names come only from the trace.
};

// Opens the trace, prints its warning if it has one, and resolves the scope. Free `input` whatever this returns.
MUST_CHECK int trace_options_open(const struct trace_options *options, struct scoped_trace *input, struct error *err);
// The same for a comparison. Two operands are its sides, and any other number holds both. If that is one file, `after`
// has only a scope, of the trace in `before`.
MUST_CHECK int trace_options_open_both(const struct trace_options *options, struct scoped_trace *before,
				       struct scoped_trace *after, struct error *err);
// From now on, that takes its traces from this function in place of trace_open_selection.
typedef int trace_opener(void *context, const struct trace_selection *selection, struct trace **ret, struct error *err);
void trace_options_set_opener(trace_opener *opener, void *context);
// On standard error, for a verb whose output has no place for warnings.
void print_warnings(const struct scoped_trace *input);
// Also serves as a CLEANUP guard.
void scoped_trace_free(struct scoped_trace *input);
