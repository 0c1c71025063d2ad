// The symbolize verb.
#include <signal.h>

#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/output_choice.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "cli/values.h"
#include "cli/verbs.h"
#include "export/symbolized.h"
#include "fetch/debuginfod_servers.h"
#include "fetch/symbol_path.h"
#include "nettrace-format/format.h"
#include "render/units.h"

#define EXTENSION ".symbolized.nettrace"

enum {
	OPTION_OUTPUT = 'o'
};

struct symbolize_options {
	struct trace_options trace;
	const char *output;
};

struct symbolized_copy {
	struct trace *trace;
	struct symbolized_rows rows;
};

static void symbolized_copy_free(struct symbolized_copy *copy)
{
	symbolized_rows_free(&copy->rows);
}

// The search runs once the output is open, so that a mistake in its name does not show only after the downloads.
static int write_copy(void *context, int fd, const char *name, struct error *err)
{
	struct symbolized_copy *copy = context;
	signal(SIGPIPE, SIG_IGN);
	return symbolized_rows_find(copy->trace, &copy->rows, err)
		       ?: trace_splice(copy->trace, copy->rows.items, copy->rows.count, fd, name, err);
}

static void print_additions(const struct symbolized_rows *rows)
{
	if (rows->count)
		terminal_line(stderr, "Added: names of native functions %s; lines of .NET methods %s; native lines %s",
			      format_count(rows->functions).text, format_count(rows->methods).text,
			      format_count(rows->addresses).text);
	else
		terminal_line(stderr,
			      "Nothing was added. For each module, rec-trace info with the same --symbols says why.");
}

static int symbolize(const struct symbolize_options *options, struct error *err)
{
	if (!options->trace.path_count)
		return refuse_option(
			err, "symbolize needs a trace",
			"For example: rec-trace symbolize app.nettrace --symbols ./publish -o named.nettrace");
	if (trace_selection_is_set(
		    &(struct trace_selection){ options->trace.paths, .operand_count = options->trace.path_count }))
		return refuse_option(err, "symbolize copies one file at a time",
				     "Give --symbols to the verb that reads them all, or run symbolize for each.");
	CLEANUP(output_choice_free) struct output_choice output = { 0 };
	CLEANUP(scoped_trace_free) struct scoped_trace input = { 0 };
	int rc = output_choose(&output, options->trace.paths, 1, options->output, EXTENSION, err);
	if (rc == 0)
		rc = output_choice_allow_binary(&output, "a trace", err);
	if (rc == 0)
		rc = trace_options_open(&options->trace, &input, err);
	if (rc < 0)
		return rc;
	if (trace_contents(input.trace)->header->version != NETTRACE_MAJOR_VERSION)
		return refuse_option(
			err, "this trace is in the runtime's own format, which has no place for native names",
			"Its methods are named already. For their lines, give --symbols to the verb that reads it.");
	CLEANUP(symbolized_copy_free) struct symbolized_copy copy = { .trace = input.trace };
	rc = output_choice_write(&output, write_copy, &copy, err);
	if (rc < 0)
		return rc;
	print_additions(&copy.rows);
	if (!output_choice_is_standard(&output))
		terminal_line(stderr, "Wrote %s", output.path);
	return 0;
}

static int handle(void *context, int key, const char *value, struct error *err)
{
	struct symbolize_options *options = context;
	if (key != OPTION_OUTPUT)
		return trace_options_handle(&options->trace, key, value, err);
	options->output = *value ? value : NULL;
	return 0;
}

int symbolize_main(int argc, char **argv)
{
	static const struct argp_option table[] = {
		{ "output", OPTION_OUTPUT, "FILE", 0, OUTPUT_CHOICE_HELP, 0 },
		TRACE_SYMBOLS_OPTION,
		{ 0 },
	};
	static const struct verb_syntax syntax = {
		"rec-trace symbolize", table, "FILE",
		"Writes a copy of a trace with the names and lines from debug files and PDBs in it.\vWithout "
		"--symbols, it "
		"uses the files on this machine, and the servers in DEBUGINFOD_URLS if that is set.",
		handle
	};
	struct symbolize_options options = { 0 };
	struct error err;
	int rc = arguments_parse(&syntax, argc, argv, &options, &err);
	struct trace_options *trace = &options.trace;
	trace->names_from_local_files = true;
	if (!trace->symbols_count && debuginfod_servers_are_named())
		trace->symbols[trace->symbols_count++] = SYMBOL_PLACE_DEBUGINFOD;
	rc = rc ?: symbolize(&options, &err);
	trace_options_free(trace);
	return verb_exit_status(rc, &err);
}
