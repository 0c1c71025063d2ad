// The verb `heap`: without a FILE it first takes a snapshot, and then it is the analysis of that name.
#include <signal.h>
#include <sys/resource.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "cli/analyze.h"
#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/record_options.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "cli/values.h"
#include "cli/verbs.h"
#include "dotnet/endpoint.h"
#include "record/heap/snapshot_file.h"
#include "record/setup/targets.h"
#include "render/units.h"

#define SECONDS_TO_CANCEL 3
#define SMALL_BUFFER_MB 2048
#define OBJECTS_PER_MB 15000
#define READING_PRIORITY (-10)

enum {
	KEY_PID = 0x400,
	KEY_CONTAINER,
	KEY_BUFFER_SIZE,
};

static const struct argp_option snapshot_options[] = {
	{ "pid", KEY_PID, "PID", .doc = "Take a snapshot of this process, which pauses it; also -p without a FILE" },
	{ "name", 'n', "NAME", .doc = "Take a snapshot of the process with this program, or assembly run by dotnet" },
	{ "container", KEY_CONTAINER, "ID",
	  .doc = "Take a snapshot of the .NET process of a container; also --pod without a FILE" },
	{ "output", 'o', "PATH", .doc = "A file or a folder for the snapshot (NAME-heap_DATE_TIME.nettrace)" },
	{ "buffersize", KEY_BUFFER_SIZE, "MB", .doc = "The most that the snapshot takes of the process's memory" },
};

struct heap_options {
	struct argp_option *table;
	struct target_settings targets;
	const char *process, *pod, *output, *file;
	unsigned buffer_mb;
	char **words; // For the analysis.
	size_t word_count, word_capacity;
};

static void heap_options_free(struct heap_options *options)
{
	for (size_t i = 0; i < options->word_count; i++)
		free(options->words[i]);
	free(options->words);
	free(options->table);
	free(options->targets.pids);
	buffer_free(&options->targets.containers);
	buffer_free(&options->targets.pods);
}

static void add_word(struct heap_options *options, char *word)
{
	*ARRAY_PUSH(options->words, options->word_count, options->word_capacity) = word;
}

static int handle(void *context, int key, const char *value, struct error *err)
{
	struct heap_options *options = context;
	const struct argp_option *option = options->table;
	switch (key) {
	case KEY_PID:
		return target_settings_add_pids(&options->targets, value, err);
	case 'n':
		options->targets.name = value;
		return 0;
	case KEY_CONTAINER:
		buffer_put(&options->targets.containers, value, strlen(value) + 1);
		return 0;
	case 'o':
		options->output = value;
		return 0;
	case KEY_BUFFER_SIZE:
		return parse_megabytes("--buffersize", value, 16384, &options->buffer_mb, err);
	case OPTION_POD:
		options->pod = value;
		return 0;
	case OPTION_PROCESS:
		options->process = value;
		return 0;
	case ARGP_KEY_ARG:
		if (options->file)
			return refuse_option(err, "heap reads one snapshot at a time", "rec-trace diff compares two.");
		options->file = value;
		return 0;
	default:
		while (option->key != key)
			option++;
		add_word(options, xasprintf("--%s%s%s", option->name, value ? "=" : "", value ?: ""));
		return 0;
	}
}

static int choose_process(struct heap_options *options, struct targets *targets, pid_t *ret, struct error *err)
{
	if (options->pod)
		buffer_put(&options->targets.pods, options->pod, strlen(options->pod) + 1);
	int rc = 0;
	if (options->process && options->process[strspn(options->process, "0123456789")])
		options->targets.name = options->process;
	else if (options->process)
		rc = target_settings_add_pids(&options->targets, options->process, err);
	if (rc < 0 || (rc = targets_resolve(targets, &options->targets, 0, err)) < 0)
		return rc;
	if (targets->machine)
		return refuse_option(err, "no snapshot or process was named",
				     "Name a FILE to read, or take a snapshot with --pid PID.");
	CLEANUP(buffer_free) struct buffer list = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < targets->count; i++) {
		if (i >= targets->named_count && targets->count > 1 && !endpoint_is_expected(targets->pids[i]))
			continue;
		buffer_printf(&list, " %d", *ret = targets->pids[i]);
		count++;
	}
	if (count == 1)
		return 0;
	error_say(err, ERROR_INPUT, -EINVAL, "a snapshot is of one .NET process, and this names %zu", count);
	error_advise(err, "Choose one with --pid%s%s.", count ? ":" : "", buffer_string(&list));
	return -EINVAL;
}

static void warn_of_pause(const struct heap_target *target)
{
	terminal_line(
		stderr,
		"Warning: this pauses process %d for a full collection and a walk of its heap, which takes about a "
		"second for every 6 million objects. Meanwhile it needs about 60 bytes more for each, up to %s.",
		target->process.pid, format_bytes((uint64_t)target->buffer.mb << 20).text);
	if (target->buffer.mb < SMALL_BUFFER_MB)
		terminal_line(stderr, "With more than about %s objects, the snapshot may be incomplete.",
			      format_count((uint64_t)target->buffer.mb * OBJECTS_PER_MB).text);
	if (target->version < 10)
		terminal_line(stderr, "Before .NET 10, a second full collection follows.");
	if (terminal_is_foreground(STDIN_FILENO)) {
		terminal_line(stderr, "Press Ctrl-C within %d seconds to leave it alone.", SECONDS_TO_CANCEL);
		sleep(SECONDS_TO_CANCEL);
	}
}

// On success, *ret_path is a new string, or NULL if the snapshot cannot be read back.
static int take_snapshot(struct heap_options *options, char **ret_path, struct error *err)
{
	CLEANUP(targets_free) struct targets targets = { 0 };
	CLEANUP(heap_target_close) struct heap_target target = { 0 };
	pid_t pid = 0;
	int rc =
		choose_process(options, &targets, &pid, err) ?: heap_target_open(&target, pid, options->buffer_mb, err);
	if (rc < 0)
		return rc;
	struct output_naming naming;
	CLEANUP(freep) char *name = xasprintf("%s-heap", targets.name);
	CLEANUP(freep) char *path = output_path_choose(options->output, name, &naming);
	CLEANUP(output_file_close) struct output_file file = { .fd = -1 };
	rc = naming.extension ? output_file_open_new(&file, path, naming.extension, 0, err)
			      : output_file_open(&file, path, err);
	if (rc < 0)
		return rc;
	warn_of_pause(&target);
	// What is not read at once piles up in the process.
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, READING_PRIORITY);
	signal(SIGXFSZ, SIG_IGN);
	CLEANUP(freep) char *command_line = xasprintf("rec-trace heap --pid %d", pid);
	if ((rc = snapshot_file_write(&target, &file, command_line, err)) < 0 || file.is_stream)
		return rc;
	terminal_line(stderr, "Snapshot: %s", file.path);
	*ret_path = xstrdup(file.path);
	return 0;
}

int heap_main(int argc, char **argv)
{
	const struct analysis *analysis = analysis_find("heap");
	CLEANUP(freep) struct argp_option *reading = analyze_list_options(analysis);
	size_t count = 1;
	while (reading[count - 1].name)
		count++;
	CLEANUP(heap_options_free)
	struct heap_options options = { .table = xcalloc(ARRAY_SIZE(snapshot_options) + count, sizeof(*reading)) };
	memcpy(mempcpy(options.table, snapshot_options, sizeof(snapshot_options)), reading, count * sizeof(*reading));
	add_word(&options, xstrdup(argv[0]));
	const struct verb_syntax syntax = { "rec-trace heap", options.table, "FILE\n-p PID", analysis->description,
					    handle };
	struct error err;
	CLEANUP(freep) char *taken = NULL;
	int rc = arguments_parse(&syntax, argc, argv, &options, &err);
	if (rc == 0 && !options.file)
		rc = take_snapshot(&options, &taken, &err);
	else if (rc == 0 && (options.targets.pid_count || options.targets.name || options.targets.containers.size ||
			     options.output || options.buffer_mb))
		rc = refuse_option(&err, "a FILE is named, and options for taking a snapshot too",
				   "Give a new snapshot's name with --output, and the number of rows with --top.");
	else if (rc == 0 && options.process)
		add_word(&options, xasprintf("--process=%s", options.process));
	if (options.file && options.pod)
		add_word(&options, xasprintf("--pod=%s", options.pod));
	if (rc != 0 || !(taken || options.file))
		return verb_exit_status(rc, &err);
	add_word(&options, xstrdup("--"));
	add_word(&options, xstrdup(taken ?: options.file));
	return analyze_main(analysis, (int)options.word_count, options.words);
}
