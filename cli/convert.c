// The convert verb.
#include "cli/convert.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "cli/values.h"
#include "cli/verbs.h"
#include "export/formats.h"
#include "record/sinks/output_file.h"
#include "viewer/html.h"

#define FORMAT_NAMES "speedscope, chromium, pprof, folded or html"

enum {
	OPTION_FORMAT = 'f',
	OPTION_METRIC = 'm',
	OPTION_OUTPUT = 'o'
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
};

struct convert_options {
	struct trace_options trace;
	enum convert_format format;
	const char *metric;
	const char *output;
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

static bool is_standard(const char *path)
{
	return strcmp(path, "-") == 0;
}

static const char *trace_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return is_standard(path) ? "trace" : slash ? slash + 1 : path;
}

// A new string: `path` with the format's extension in place of ".nettrace".
static char *with_extension(const char *path, enum convert_format format)
{
	const char *dot = strrchr(path, '.');
	size_t length = dot && strcasecmp(dot, ".nettrace") == 0 ? (size_t)(dot - path) : strlen(path);
	return xasprintf("%.*s%s", (int)length, path, formats[format].extension);
}

// A new string. *ret_is_ours says that the name is our choice, and so may replace no file.
static char *choose_output(const struct convert_options *options, bool *ret_is_ours)
{
	const char *input = options->trace.path, *wanted = options->output ?: is_standard(input) ? "-" : NULL;
	struct stat status;
	*ret_is_ours = !wanted || (!is_standard(wanted) && stat(wanted, &status) == 0 && S_ISDIR(status.st_mode));
	if (!*ret_is_ours) // Opened anew, standard output would lose its position and its mode of appending.
		return xstrdup(strcmp(wanted, "/dev/stdout") == 0 ? "-" : wanted);
	if (!wanted)
		return with_extension(input, options->format);
	const char *separator = wanted[strlen(wanted) - 1] == '/' ? "" : "/";
	CLEANUP(freep) char *inside = xasprintf("%s%s%s", wanted, separator, trace_name(input));
	return with_extension(inside, options->format);
}

static int check_output(const struct convert_options *options, const char *output, struct error *err)
{
	const char *input = options->trace.path;
	struct stat in, out;
	if ((is_standard(input) ? fstat(STDIN_FILENO, &in) : stat(input, &in)) == 0 && S_ISREG(in.st_mode) &&
	    (is_standard(output) ? fstat(STDOUT_FILENO, &out) : stat(output, &out)) == 0 && in.st_dev == out.st_dev &&
	    in.st_ino == out.st_ino) {
		error_say(err, ERROR_INPUT, -EINVAL, "the output is the trace itself");
		error_advise(err, "Name another file with --output.");
		return -EINVAL;
	}
	if (options->format == CONVERT_PPROF && is_standard(output) && isatty(STDOUT_FILENO)) {
		error_say(err, ERROR_INPUT, -EINVAL, "pprof's format is binary, and the output is a terminal");
		error_advise(err, "Redirect it, or name a file with --output.");
		return -EINVAL;
	}
	return 0;
}

// A recording has --format but no --metric, so one without CPU samples still gets a profile of what it has.
static int choose_metric(const struct scoped_trace *input, const char *name, struct metric *ret, struct error *err)
{
	int rc = name ? metric_find(input->trace, name, ret, err)
		      : metric_find_any(input->trace, &input->scope, ret, err);
	if (rc == 0 && !name && ret->kind != METRIC_CPU)
		terminal_line(stderr, "The trace has no CPU samples; converting --metric %s.", ret->name);
	return rc;
}

// *path becomes the name that the file got.
static int write_file(const struct conversion *conversion, enum convert_format format, char **path, bool name_is_ours,
		      struct error *err)
{
	CLEANUP(output_file_close) struct output_file file = { 0 };
	int rc = name_is_ours ? output_file_open_new(&file, *path, formats[format].extension, 0, err)
			      : output_file_open(&file, *path, err);
	// Where renaming is possible, an earlier file stays until the new one is whole.
	if (rc == 0 && file.in_place)
		rc = output_file_publish(&file, "", 0, err);
	if (rc == 0)
		rc = conversion_write(conversion, formats[format].write, file.fd, *path, err);
	if (rc == 0 && !file.in_place)
		rc = output_file_publish(&file, "", 0, err);
	if (rc < 0)
		return rc;
	free(*path);
	*path = xstrdup(file.path);
	return output_file_finish(&file, err);
}

static int convert(const struct convert_options *options, char **ret_path, struct error *err)
{
	bool name_is_ours;
	CLEANUP(freep) char *output = choose_output(options, &name_is_ours);
	CLEANUP(scoped_trace_free) struct scoped_trace input = { 0 };
	int rc = name_is_ours ? 0 : check_output(options, output, err);
	if (rc == 0)
		rc = trace_options_open(&options->trace, &input, err);
	if (rc < 0)
		return rc;
	warn_of_loss(input.trace);

	struct conversion conversion = { input.trace, &input.scope, .title = trace_name(options->trace.path) };
	if (options->format != CONVERT_CHROMIUM)
		rc = choose_metric(&input, options->metric, &conversion.metric, err);
	struct metric_findings findings = { 0 };
	conversion.metric.findings = &findings;
	if (rc == 0 && is_standard(output))
		rc = conversion_write(&conversion, formats[options->format].write, STDOUT_FILENO, "to standard output",
				      err);
	else if (rc == 0)
		rc = write_file(&conversion, options->format, &output, name_is_ours, err);
	if (rc == 0 && findings.caveat)
		terminal_line(stderr, "%s", findings.caveat);
	if (rc == 0)
		*ret_path = TAKE(output);
	return rc;
}

int convert_beside(const char *trace_path, enum convert_format format, char **ret_path, struct error *err)
{
	struct convert_options options = { .trace.path = trace_path, .format = format };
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
	case OPTION_OUTPUT:
		options->output = *value ? value : NULL;
		return 0;
	default:
		return trace_options_handle(&options->trace, key, value, err);
	}
}

static int check_options(const struct convert_options *options, struct error *err)
{
	if (!options->trace.path) {
		error_say(err, ERROR_INPUT, -EINVAL, "convert needs a trace");
		error_advise(err, "For example: rec-trace convert app.nettrace --format html");
	} else if (options->format == CONVERT_NONE) {
		error_say(err, ERROR_INPUT, -EINVAL, "convert needs a format to convert to");
		error_advise(err, "Give --format " FORMAT_NAMES ".");
	} else if (options->format == CONVERT_CHROMIUM && options->metric) {
		error_say(err, ERROR_INPUT, -EINVAL,
			  "--format chromium is a timeline of everything, and has no --metric");
		error_advise(err, "Leave --metric out, or choose another format.");
	} else {
		return 0;
	}
	return -EINVAL;
}

int convert_main(int argc, char **argv)
{
	static const struct argp_option table[] = {
		{ "format", OPTION_FORMAT, "FORMAT", 0, FORMAT_NAMES, 0 },
		{ "output", OPTION_OUTPUT, "FILE", 0, "A file, a folder, or - (default: beside the trace)", 0 },
		{ "metric", OPTION_METRIC, "METRIC", 0, METRIC_HELP, 0 },
		TRACE_SCOPE_OPTIONS,
		{ 0 },
	};
	static const struct verb_syntax syntax = { "rec-trace convert", table, "FILE",
						   "Writes a trace in another tool's format.\vhtml is a flame graph "
						   "for any browser, and chromium a timeline "
						   "for Perfetto. folded is one line of text for each stack.",
						   handle };
	struct convert_options options = { 0 };
	struct error err;
	CLEANUP(freep) char *path = NULL;
	int rc = arguments_parse(&syntax, argc, argv, &options, &err);
	if (rc > 0)
		return 0;
	if (rc == 0)
		rc = check_options(&options, &err);
	if (rc == 0)
		rc = convert(&options, &path, &err);
	if (path && !is_standard(path))
		terminal_line(stderr, "Wrote %s", path);
	return verb_exit_status(rc, &err);
}
