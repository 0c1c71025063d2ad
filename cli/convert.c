// The convert verb.
#include "cli/convert.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/output_choice.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "cli/values.h"
#include "cli/verbs.h"
#include "export/formats.h"
#include "viewer/html.h"

#define FORMAT_NAMES "speedscope, chromium, pprof, folded, html or filtrace"

enum {
	OPTION_FORMAT = 'f',
	OPTION_METRIC = 'm',
	OPTION_OUTPUT = 'o',
	OPTION_SOURCES = OPTION_VERB_FIRST
};

static const struct {
	const char *name;
	const char *extension;
	conversion_writer *write;
} formats[CONVERT_FORMAT_COUNT] = {
	[CONVERT_NONE] = { "nettrace", ".nettrace", NULL },
	[CONVERT_SPEEDSCOPE] = { "speedscope", ".speedscope.json", speedscope_write },
	[CONVERT_CHROMIUM] = { "chromium", ".chromium.json", chromium_write },
	[CONVERT_PPROF] = { "pprof", ".pb.gz", pprof_write },
	[CONVERT_FOLDED] = { "folded", ".folded", folded_write },
	[CONVERT_HTML] = { "html", ".html", html_write },
	[CONVERT_FILTRACE] = { "filtrace", SIDECAR_EXTENSION, filtrace_write },
};

struct convert_options {
	struct trace_options trace;
	enum convert_format format;
	const char *metric;
	const char *output;
	const char *sources;
};

// Takes the names of the formats from `first` on.
static int parse_format(const char *text, enum convert_format first, enum convert_format *ret, struct error *err)
{
	const char *names[CONVERT_FORMAT_COUNT + 1] = { 0 };
	for (int i = 0; i < CONVERT_FORMAT_COUNT; i++)
		names[i] = formats[i].name;
	int choice;
	int rc = parse_choice("--format", text, names + first, &choice, err);
	if (rc == 0)
		*ret = first + choice;
	return rc;
}

int convert_format_parse(const char *text, enum convert_format *ret, struct error *err)
{
	return parse_format(text, CONVERT_NONE, ret, err);
}

// A recording has --format but no --metric, so one without CPU samples still gets a profile of what it has.
static int choose_metric(const struct scoped_trace *input, const char *name, struct metric *ret, struct error *err)
{
	int rc = name ? metric_find(input->trace, name, ret, err)
		      : metric_find_any(input->trace, &input->scope, ret, err);
	if (rc == 0 && !name && ret->kind != METRIC_CPU)
		terminal_line(stderr, "The trace has no CPU samples; converting --metric %s.", ret->name);
	return rc ?: metric_check_scope(ret, &input->scope, err);
}

struct conversion_job {
	const struct conversion *conversion;
	enum convert_format format;
};

static int write_conversion(void *context, int fd, const char *name, struct error *err)
{
	const struct conversion_job *job = context;
	return conversion_write(job->conversion, formats[job->format].write, fd, name, err);
}

static int open_sources(const char *folder, int *ret_fd, struct error *err)
{
	if (!folder || (*ret_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0)
		return 0;
	int rc = error_say(err, ERROR_INPUT, -errno, "cannot open the folder %s: %s", folder, strerror(errno));
	error_advise(err, "Give --sources the folder that holds your source code.");
	return rc;
}

static int convert(const struct convert_options *options, char **ret_path, struct error *err)
{
	CLEANUP(output_choice_free) struct output_choice output = { 0 };
	CLEANUP(scoped_trace_free) struct scoped_trace input = { 0 };
	CLEANUP(closep) int sources_fd = -1;
	struct trace_options trace = options->trace;
	trace.reads_requests = options->format == CONVERT_HTML;
	int rc = output_choose(&output, trace.paths, trace.path_count, options->output,
			       formats[options->format].extension, err);
	if (rc == 0 && options->format == CONVERT_PPROF)
		rc = output_choice_allow_binary(&output, "pprof's format", err);
	if (rc == 0)
		rc = open_sources(options->sources, &sources_fd, err) ?: trace_options_open(&trace, &input, err);
	if (rc < 0)
		return rc;
	if (options->format == CONVERT_FILTRACE && trace_contents(input.trace)->is_set)
		return refuse_option(err, "a sidecar for filtrace belongs to one file",
				     "Convert each file on its own.");
	print_warnings(&input);
	const char *callers_warning = trace_callers_warning(input.trace, &input.scope);
	if (callers_warning)
		terminal_line(stderr, "%s", callers_warning);

	struct source_folder sources = { sources_fd, 0 };
	struct conversion conversion = { input.trace, &input.scope, .title = trace_title(input.trace),
					 .is_metric_named = options->metric,
					 .sources = options->sources ? &sources : NULL };
	// A page has more to show than stacks. That of a snapshot opens on its types.
	bool may_lack_metric =
		options->format == CONVERT_HTML && !options->metric && trace_has_events(input.trace, ~0U);
	if (options->format != CONVERT_CHROMIUM && options->format != CONVERT_FILTRACE &&
	    !(may_lack_metric && trace_has_events(input.trace, NEED_HEAP_SNAPSHOT)))
		rc = choose_metric(&input, options->metric, &conversion.metric, err);
	if (rc == -ENODATA && may_lack_metric) {
		conversion.metric = (struct metric){ 0 };
		rc = 0;
	}
	struct metric_findings findings = { 0 };
	conversion.metric.findings = &findings;
	CLEANUP(freep) char *wanted_path = xstrdup(output.path);
	conversion.metric.starts_at_root = true;
	if (rc == 0)
		rc = output_choice_write(&output, write_conversion,
					 &(struct conversion_job){ &conversion, options->format }, err);
	if (rc == 0 && options->format == CONVERT_FILTRACE && strcmp(wanted_path, output.path) != 0)
		terminal_line(stderr, "filtrace reads only %s, which is taken. Move the new file there.", wanted_path);
	if (rc == 0 && options->sources)
		terminal_line(stderr, "Source files whose text the page holds: %zu.", sources.found_count);
	if (rc == 0 && findings.caveat)
		terminal_line(stderr, "%s", findings.caveat);
	if (rc == 0)
		*ret_path = TAKE(output.path);
	return rc;
}

int convert_beside(const char *trace_path, enum convert_format format, char **ret_path, struct error *err)
{
	struct convert_options options = { .trace = { &trace_path, .path_count = 1 }, .format = format };
	return convert(&options, ret_path, err);
}

static int handle(void *context, int key, const char *value, struct error *err)
{
	struct convert_options *options = context;
	switch (key) {
	case OPTION_FORMAT:
		return parse_format(value, CONVERT_NONE + 1, &options->format, err);
	case OPTION_METRIC:
		options->metric = value;
		return 0;
	case OPTION_SOURCES:
		options->sources = value;
		return 0;
	case OPTION_OUTPUT:
		options->output = *value ? value : NULL;
		return 0;
	default:
		return trace_options_handle(&options->trace, key, value, err);
	}
}

static int check_options(const struct convert_options *options, struct error *err)
{
	if (!options->trace.path_count) {
		error_say(err, ERROR_INPUT, -EINVAL, "convert needs a trace");
		error_advise(err, "For example: rec-trace convert app.nettrace --format html");
	} else if (options->format == CONVERT_NONE) {
		error_say(err, ERROR_INPUT, -EINVAL, "convert needs a format to convert to");
		error_advise(err, "Give --format " FORMAT_NAMES ".");
	} else if (options->format == CONVERT_CHROMIUM && options->metric) {
		error_say(err, ERROR_INPUT, -EINVAL,
			  "--format chromium is a timeline of everything, and has no --metric");
		error_advise(err, "Leave --metric out, or choose another format.");
	} else if (options->format == CONVERT_FILTRACE && options->metric) {
		error_say(err, ERROR_INPUT, -EINVAL, "--format filtrace says what was recorded, and has no --metric");
		error_advise(err, "Leave --metric out, or choose another format.");
	} else if (options->format != CONVERT_HTML && options->sources) {
		error_say(err, ERROR_INPUT, -EINVAL, "only --format html can hold source text");
		error_advise(err, "Leave --sources out, or choose that format.");
	} else {
		return 0;
	}
	return -EINVAL;
}

int convert_main(int argc, char **argv)
{
	static const struct argp_option table[] = {
		{ "format", OPTION_FORMAT, "FORMAT", 0, FORMAT_NAMES, 0 },
		{ "output", OPTION_OUTPUT, "FILE", 0, OUTPUT_CHOICE_HELP, 0 },
		{ "metric", OPTION_METRIC, "METRIC", 0,
		  METRIC_HELP "; without CPU samples, the default is one that the trace has", 0 },
		{ "sources", OPTION_SOURCES, "FOLDER", 0,
		  "With html, put in the text of the hot lines, from the source files below this folder", 0 },
		TRACE_SCOPE_OPTIONS,
		{ 0 },
	};
	static const struct verb_syntax syntax = {
		"rec-trace convert", table, TRACE_OPERANDS,
		"Writes a trace in another tool's format.\vhtml is a page of findings, graphs and tables "
		"for any browser, and chromium a timeline "
		"for Perfetto. folded is one line of text for each stack. filtrace "
		"is the sidecar that tells that tool what was switched on.",
		handle
	};
	struct convert_options options = { 0 };
	struct error err;
	CLEANUP(freep) char *path = NULL;
	int rc = arguments_parse(&syntax, argc, argv, &options, &err);
	if (rc == 0)
		rc = check_options(&options, &err) ?: convert(&options, &path, &err);
	trace_options_free(&options.trace);
	if (path && strcmp(path, "-") != 0)
		terminal_line(stderr, "Wrote %s", path);
	return verb_exit_status(rc, &err);
}
