#include "cli/closing_diagnosis.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "analysis/analysis.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "cli/verbs.h"
#include "linux/cgroup_memory.h"
#include "linux/clock.h"
#include "render/result_output.h"
#include "symbolize/confinement.h"
#include "trace/symbol_source.h"

#define MAX_MEMORY ((size_t)512 << 20)
#define MIN_MEMORY ((size_t)12 << 20)
#define MAX_SECONDS 60
#define SLOW_NS (2 * NS_PER_S)
#define POLL_MS 10
#define NICE_WHILE_RECORDING 10
// What a pipe with any room takes without blocking.
#define MAX_OUTPUT_SIZE PIPE_BUF

static size_t trace_count(const struct summary *summary)
{
	return summary->is_flight ? summary->dump_count : 1;
}

// NULL if the trace is in no file that can be read again.
static const char *trace_path(const struct summary *summary, size_t index)
{
	const char *path = summary->is_flight ? summary->dumps[index].trace.path : summary->trace.path;
	return path && strcmp(path, "-") != 0 ? path : NULL;
}

// The child keeps the stop signals blocked, so a Ctrl-C that ends the recording does not end it.
static void start(struct closing_diagnosis *diagnosis, const char *path)
{
	*diagnosis = (struct closing_diagnosis){ diagnosis->trace_index, .is_started = true, .output_fd = -1 };
	// The rest is the app's, if that shares the limit.
	size_t memory = MIN(cgroup_memory_free(0) / 2, MAX_MEMORY);
	if (!path)
		return;
	if (memory < MIN_MEMORY) {
		diagnosis->failure = "the cgroup has too little free memory";
		return;
	}
	diagnosis->output_fd = memfd_create("diagnosis", MFD_CLOEXEC);
	CLEANUP(freep) char *limit = xasprintf("%zu", memory);
	char *argv[] = { "rec-trace", CLOSING_DIAGNOSIS_VERB, limit, (char *)path, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	if (posix_spawn_file_actions_adddup2(&actions, diagnosis->output_fd, STDOUT_FILENO) ||
	    posix_spawn(&diagnosis->pid, "/proc/self/exe", &actions, NULL, argv, environ)) {
		diagnosis->pid = 0;
		diagnosis->failure = "no process could be started for it";
	}
	posix_spawn_file_actions_destroy(&actions);
}

// It writes its text at once and last. Its status may be gone, where SIGCHLD is ignored.
static bool has_ended(struct closing_diagnosis *diagnosis)
{
	int status = 0;
	if (!diagnosis->pid || waitpid(diagnosis->pid, &status, WNOHANG) == 0)
		return !diagnosis->pid;
	diagnosis->pid = 0;
	if (WIFSIGNALED(status))
		diagnosis->failure = "it was stopped, most likely at its limit of memory or time";
	else if (WEXITSTATUS(status) || lseek(diagnosis->output_fd, 0, SEEK_END) <= 0)
		diagnosis->failure = "the trace could not be read back";
	return true;
}

bool closing_diagnosis_advance(struct closing_diagnosis *diagnosis, const struct summary *summary, size_t dump_count)
{
	if (!diagnosis->is_started && diagnosis->trace_index < dump_count) {
		start(diagnosis, trace_path(summary, diagnosis->trace_index));
		if (diagnosis->pid)
			setpriority(PRIO_PROCESS, diagnosis->pid, getpriority(PRIO_PROCESS, 0) + NICE_WHILE_RECORDING);
	}
	return diagnosis->is_started && has_ended(diagnosis);
}

void closing_diagnosis_print(struct closing_diagnosis *diagnosis, const struct summary *summary)
{
	const char *path = trace_path(summary, diagnosis->trace_index++);
	CLEANUP(closep) int fd = diagnosis->output_fd;
	diagnosis->is_started = false;
	if (!path)
		return;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (diagnosis->failure) {
		buffer_text(&text, *path == '-' ? "./" : "");
		text_put_shell_word(&text, path);
		terminal_line(stderr, "No diagnosis: %s. Run: rec-trace diagnose %s", diagnosis->failure,
			      buffer_string(&text));
		return;
	}
	buffer_text(&text, summary->is_flight ? "Diagnosis of " : "\nDiagnosis");
	text_put_printable(&text, summary->is_flight ? path : "");
	buffer_text(&text, ":\n");
	ssize_t size = pread(fd, buffer_reserve(&text, MAX_OUTPUT_SIZE), MAX_OUTPUT_SIZE, 0);
	text.size = MIN(text.size + MAX(size, 0), MAX_OUTPUT_SIZE);
	while (text.size && text.data[text.size - 1] != '\n')
		text.size--;
	fwrite(text.data, 1, text.size, stderr);
}

// Returns why it gave up, or NULL.
static const char *wait_for_end(struct closing_diagnosis *diagnosis, const char *path, struct stop_signals signals,
				uint64_t deadline_ns)
{
	const char *failure = NULL;
	unsigned earlier_count = signals.count;
	uint64_t slow_ns = clock_now_ns() + SLOW_NS;
	sigprocmask(SIG_BLOCK, &signals.set, NULL);
	if (!diagnosis->is_started)
		start(diagnosis, path);
	while (!failure && !has_ended(diagnosis)) {
		poll(&(struct pollfd){ signals.fd, POLLIN, 0 }, 1, POLL_MS);
		if (stop_signals_count(&signals) > earlier_count)
			failure = "it was interrupted";
		else if (clock_now_ns() > deadline_ns)
			failure = "it took more than a minute";
		if (clock_now_ns() > slow_ns && terminal_is_foreground(STDERR_FILENO) &&
		    terminal_has_room(STDERR_FILENO)) {
			terminal_line(stderr,
				      "The trace is complete, and is being read. Press Ctrl-C to skip the diagnosis.");
			slow_ns = UINT64_MAX;
		}
	}
	if (diagnosis->pid) // Waiting for it could hang with its disk.
		kill(diagnosis->pid, SIGKILL);
	stop_signals_make_fatal(&signals);
	return failure;
}

void closing_diagnosis_finish(struct closing_diagnosis *diagnosis, const struct summary *summary,
			      const struct stop_signals *signals)
{
	uint64_t deadline_ns = clock_now_ns() + MAX_SECONDS * NS_PER_S;
	for (const char *failure = NULL; !failure && diagnosis->trace_index < trace_count(summary);) {
		const char *path = trace_path(summary, diagnosis->trace_index);
		struct stat status;
		if (!diagnosis->is_started && path && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
			return;
		failure = wait_for_end(diagnosis, path, *signals, deadline_ns);
		diagnosis->failure = failure ?: diagnosis->failure;
		closing_diagnosis_print(diagnosis, summary);
	}
}

int closing_diagnosis_main(int argc, char **argv)
{
	if (argc != 3)
		return EXIT_FAILURE;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "rec-trace");
	limit_child((struct child_limits){ strtoull(argv[1], NULL, 10), MAX_SECONDS });
	CLEANUP(scoped_trace_free) struct scoped_trace input = { 0 };
	CLEANUP(question_free) struct question question = question_create(analysis_find("diagnose"));
	*(bool *)question_parameter(&question, "brief") = true;
	// The summary has told of the trace's damage and losses.
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	struct error err;
	if (trace_options_open(&(struct trace_options){ (const char **)&argv[2], .path_count = 1 }, &input, &err) < 0)
		return EXIT_FAILURE;
	// The paths in the trace are the targets' word, and this process has the recorder's privileges.
	trace_set_symbol_source(input.trace, (struct symbol_source){ .forbids_local_files = true });
	if (questions_answer(&question, 1, input.trace, &input.scope, &err) < 0)
		return EXIT_FAILURE;
	CLEANUP(buffer_free) struct buffer out = { 0 };
	result_write_text(&question.result, &out);
	return output_flush(&out, &err) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
