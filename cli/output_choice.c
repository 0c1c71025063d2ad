#include "cli/output_choice.h"

#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "record/sinks/output_file.h"

static bool is_standard(const char *path)
{
	return strcmp(path, "-") == 0;
}

static const char *trace_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return is_standard(path) ? "trace" : slash ? slash + 1 : path;
}

const char *trace_title(const struct trace *trace)
{
	const struct trace_contents *contents = trace_contents(trace);
	return contents->is_set ? contents->path : trace_file_name(contents->path ?: "-");
}

// A new string: the path of a file after which the output can be named.
static char *namesake_of(const char *const *operands, size_t count)
{
	const char *first = operands[0];
	if (!trace_selection_is_set(&(struct trace_selection){ operands, .operand_count = count }))
		return xstrdup(first);
	size_t length = strlen(first);
	while (length && first[length - 1] == '/')
		length--;
	bool is_plain_folder = count == 1 && length && first[length - 1] != '.' && !strpbrk(first, "*?[");
	return is_plain_folder ? xstrndup(first, length) : xstrdup("traces");
}

// A new string: `path` with that extension in place of ".nettrace".
static char *with_extension(const char *path, const char *extension)
{
	const char *dot = strrchr(path, '.');
	bool replaces = dot && strcasecmp(dot, ".nettrace") == 0 && strcmp(extension, SIDECAR_EXTENSION) != 0;
	size_t length = replaces ? (size_t)(dot - path) : strlen(path);
	return xasprintf("%.*s%s", (int)length, path, extension);
}

static bool is_same_file(const char *input, const char *output)
{
	struct stat in, out;
	return (is_standard(input) ? fstat(STDIN_FILENO, &in) : stat(input, &in)) == 0 && S_ISREG(in.st_mode) &&
	       (is_standard(output) ? fstat(STDOUT_FILENO, &out) : stat(output, &out)) == 0 &&
	       in.st_dev == out.st_dev && in.st_ino == out.st_ino;
}

int output_choose(struct output_choice *choice, const char *const *operands, size_t count, const char *wanted,
		  const char *extension, struct error *err)
{
	CLEANUP(freep) char *trace_path = namesake_of(operands, count);
	*choice = (struct output_choice){ .extension = extension, .name_is_ours = true };
	if (!wanted && !is_standard(trace_path)) {
		choice->path = with_extension(trace_path, extension);
		return 0;
	}
	struct stat status;
	if (wanted && !is_standard(wanted) && stat(wanted, &status) == 0 && S_ISDIR(status.st_mode)) {
		const char *separator = wanted[strlen(wanted) - 1] == '/' ? "" : "/";
		CLEANUP(freep) char *inside = xasprintf("%s%s%s", wanted, separator, trace_file_name(trace_path));
		choice->path = with_extension(inside, extension);
		return 0;
	}
	// Opened anew, standard output would lose its position and its mode of appending.
	choice->path = xstrdup(!wanted || strcmp(wanted, "/dev/stdout") == 0 ? "-" : wanted);
	choice->name_is_ours = false;
	bool is_input = false;
	for (size_t i = 0; i < count; i++)
		is_input |= is_same_file(operands[i], choice->path);
	// A folder or a pattern may hold any trace.
	const char *dot = strrchr(choice->path, '.');
	if (trace_selection_is_set(&(struct trace_selection){ operands, .operand_count = count }))
		is_input |= dot && strcasecmp(dot, ".nettrace") == 0 && stat(choice->path, &status) == 0;
	if (!is_input)
		return 0;
	error_say(err, ERROR_INPUT, -EINVAL, "the output is the trace itself");
	error_advise(err, "Name another file with --output.");
	return -EINVAL;
}

void output_choice_free(struct output_choice *choice)
{
	free(choice->path);
}

bool output_choice_is_standard(const struct output_choice *choice)
{
	return is_standard(choice->path);
}

int output_choice_allow_binary(const struct output_choice *choice, const char *what, struct error *err)
{
	if (!is_standard(choice->path) || !isatty(STDOUT_FILENO))
		return 0;
	error_say(err, ERROR_INPUT, -EINVAL, "%s is binary, and the output is a terminal", what);
	error_advise(err, "Redirect it, or name a file with --output.");
	return -EINVAL;
}

int output_choice_write(struct output_choice *choice, output_writer *write, void *context, struct error *err)
{
	if (is_standard(choice->path))
		return write(context, STDOUT_FILENO, "to standard output", err);
	CLEANUP(output_file_close) struct output_file file = { 0 };
	int rc = choice->name_is_ours ? output_file_open_new(&file, choice->path, choice->extension, 0, err)
				      : output_file_open(&file, choice->path, err);
	if (rc == 0 && file.in_place)
		rc = output_file_publish(&file, "", 0, err);
	if (rc == 0)
		rc = write(context, file.fd, choice->path, err);
	if (rc == 0 && !file.in_place)
		rc = output_file_publish(&file, "", 0, err);
	if (rc < 0)
		return rc;
	free(choice->path);
	choice->path = xstrdup(file.path);
	return output_file_finish(&file, err);
}
