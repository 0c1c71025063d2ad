// The recording verb: its loop, its signals and its keyboard.
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "cli/closing_diagnosis.h"
#include "cli/exit_status.h"
#include "cli/live.h"
#include "cli/progress.h"
#include "cli/record_options.h"
#include "cli/stop_signals.h"
#include "cli/terminal.h"
#include "cli/verbs.h"
#include "linux/clock.h"
#include "record/recording.h"
#include "render/units.h"
#include "trace/needs.h"

#define COMMAND_EXIT_WAIT_MS 1000
#define SLOW_FINISH_NS (3 * NS_PER_S)

struct record_loop {
	struct recording *recording;
	struct command *command;
	struct live *live;
	size_t dumps_printed;
	bool diagnoses, has_notices, ships;
	unsigned main_needs; // Those of enum trace_need that the user has come for.
	const struct provider_list *providers;
	struct closing_diagnosis diagnosis;
	struct stop_signals stop;
	int signal_fd;		 // For the other signals.
	uint64_t slow_finish_ns; // When to say that the finish takes long, or 0.
	bool keyboard_closed;
	struct status_line status;
};

// The signals are blocked before any thread starts. TTIN and TTOU are ignored so that the terminal cannot stop a
// background recorder, whose unread streams would hold up the traced app.
static int block_signals(struct record_loop *loop, struct error *err)
{
	static const int ignored[] = { SIGPIPE, SIGTTIN, SIGTTOU, SIGXFSZ };
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	loop->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	int rc = loop->signal_fd < 0 ? -errno : stop_signals_block(&loop->stop);
	return rc < 0 ? error_set(err, rc, "cannot take over signals") : 0;
}

static void handle_signals(struct record_loop *loop)
{
	struct signalfd_siginfo received;
	while (read(loop->signal_fd, &received, sizeof(received)) == sizeof(received)) {
		if (received.ssi_signo == SIGTSTP) {
			status_line_clear(&loop->status);
			recording_pause(loop->recording);
			kill(getpid(), SIGSTOP);
			recording_resume(loop->recording);
		} else if (!recording_dump(loop->recording) && terminal_has_room(STDERR_FILENO)) {
			status_line_clear(&loop->status);
			terminal_line(stderr, "SIGUSR2 writes a dump only with --ring. Recording goes on.");
		}
	}
}

// The recording calls this while it waits.
static unsigned count_interrupts(void *context)
{
	struct record_loop *loop = context;
	unsigned count = stop_signals_count(&loop->stop);
	if (loop->slow_finish_ns && clock_now_ns() >= loop->slow_finish_ns && count < INTERRUPTS_TO_GIVE_UP &&
	    terminal_is_foreground(STDERR_FILENO) && terminal_has_room(STDERR_FILENO)) {
		loop->slow_finish_ns = 0;
		terminal_line(stderr,
			      loop->ships ? "Still writing the trace or running --on-file. Press Ctrl-C %s to give up."
					  : "Still writing the trace. Press Ctrl-C %s to give up its end.",
			      count ? "again" : "twice");
	}
	return count;
}

// Returns whether the user wants the recording to end.
static bool handle_keyboard(struct record_loop *loop)
{
	char typed[256];
	ssize_t count = read(STDIN_FILENO, typed, sizeof(typed));
	loop->keyboard_closed = count == 0;
	return count > 0 && (memchr(typed, '\n', count) || memchr(typed, '\r', count));
}

static bool listens_to_keyboard(const struct record_loop *loop)
{
	return !loop->command && !loop->keyboard_closed && terminal_is_foreground(STDIN_FILENO);
}

// Unless may_wait is set, it prints only what standard error takes without blocking.
static void print_new_dumps(struct record_loop *loop, bool may_wait)
{
	const struct summary *summary = recording_summary(loop->recording);
	for (; loop->dumps_printed < summary->dump_count && (may_wait || terminal_has_room(STDERR_FILENO));
	     loop->dumps_printed++) {
		status_line_clear(&loop->status);
		print_dump(&summary->dumps[loop->dumps_printed]);
	}
}

static void print_notices(struct record_loop *loop, bool may_wait)
{
	while (loop->has_notices && (may_wait || terminal_has_room(STDERR_FILENO))) {
		CLEANUP(freep) char *line = recording_take_notice(loop->recording);
		if (!line)
			return;
		status_line_clear(&loop->status);
		terminal_line(stderr, "%s", line);
	}
}

static void run_loop(struct record_loop *loop)
{
	bool announced = false;
	for (;;) {
		enum recording_state state = recording_advance(loop->recording);
		if (state == RECORDING_OVER)
			break;
		if (state == RECORDING_RUNNING && !announced && terminal_has_room(STDERR_FILENO)) {
			terminal_line(stderr, "Recording started%s",
				      listens_to_keyboard(loop) ? ". Press Enter or Ctrl-C to stop." : "");
			print_call_notes(recording_summary(loop->recording));
			announced = true;
		}
		print_new_dumps(loop, false);
		print_notices(loop, false);
		const struct summary *summary = recording_summary(loop->recording);
		if (loop->diagnoses && closing_diagnosis_advance(&loop->diagnosis, summary, loop->dumps_printed) &&
		    terminal_has_room(STDERR_FILENO)) {
			status_line_clear(&loop->status);
			closing_diagnosis_print(&loop->diagnosis, summary);
		}
		if (announced && !loop->command && !loop->live) // Their output would break up the status line.
			status_line_update(&loop->status, summary);

		struct pollfd watched[] = { { recording_fd(loop->recording), POLLIN, 0 },
					    { loop->signal_fd, POLLIN, 0 },
					    { loop->stop.fd, POLLIN, 0 },
					    { listens_to_keyboard(loop) ? STDIN_FILENO : -1, POLLIN, 0 } };
		poll(watched, ARRAY_SIZE(watched), recording_interval_ms(loop->recording));
		if (watched[1].revents)
			handle_signals(loop);
		if ((watched[2].revents && stop_signals_count(&loop->stop)) ||
		    (watched[3].revents && handle_keyboard(loop)))
			break;
	}
	status_line_clear(&loop->status);
}

static int command_status(const struct record_loop *loop)
{
	if (loop->stop.is_from_terminal) // COMMAND got the signal too.
		poll(&(struct pollfd){ command_exit_fd(loop->command), POLLIN, 0 }, 1, COMMAND_EXIT_WAIT_MS);
	int status;
	if (command_has_ended(loop->command, &status))
		return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	terminal_line(stderr, "The command runs on, as pid %d.", command_pid(loop->command));
	return 0;
}

static int record_and_summarize(struct record_loop *loop, struct error *err)
{
	if (loop->live)
		recording_set_live_sink(loop->recording, live_sink(loop->live));
	int rc = recording_start(loop->recording, &(struct interrupts){ count_interrupts, loop }, err);
	if (rc < 0)
		return rc;
	run_loop(loop);
	loop->slow_finish_ns = clock_now_ns() + SLOW_FINISH_NS;
	rc = recording_finish(loop->recording, err);
	stop_signals_make_fatal(&loop->stop);
	uint64_t unprinted = loop->live ? live_finish(loop->live) : 0;
	print_new_dumps(loop, true);
	print_notices(loop, true);
	const struct summary *summary = recording_summary(loop->recording);
	print_summary(summary);
	for (size_t i = 0; i < trace_need_count; i++)
		if (trace_needs[i].need & loop->main_needs)
			print_next_command(summary, trace_needs[i].verb);
	if (provider_list_has_profile(loop->providers, "startup"))
		print_next_command(summary, "startup");
	if (provider_list_has_profile(loop->providers, "build"))
		print_next_command(summary, "spans --by taskName");
	if (!loop->diagnoses)
		print_hottest(summary);
	if (unprinted)
		terminal_line(stderr, "--live left out %s lines, which its reader did not take. The trace has them.",
			      format_count(unprinted).text);
	if (loop->diagnoses && loop->stop.count < INTERRUPTS_TO_GIVE_UP)
		closing_diagnosis_finish(&loop->diagnosis, summary, &loop->stop);
	return rc;
}

static int convert_one(const char *trace_path, enum convert_format format, struct error *err)
{
	CLEANUP(freep) char *path = NULL;
	int rc = convert_beside(trace_path, format, &path, err);
	if (rc == 0)
		terminal_line(stderr, "Converted: %s", path);
	if (rc != -ENODATA)
		return rc;
	// An empty trace is not a failure of the recording, and the next dump may have more.
	terminal_line(stderr, "Not converted: %s: %s. %s", trace_path, err->cause, err->remedy);
	return 0;
}

static int convert_traces(const struct summary *summary, enum convert_format format, struct error *err)
{
	int rc = summary->is_flight ? 0 : convert_one(summary->trace.path, format, err);
	for (size_t i = 0; rc == 0 && i < summary->dump_count; i++)
		rc = convert_one(summary->dumps[i].trace.path, format, err);
	return rc;
}

static int record(struct recording *recording, const struct record_options *options)
{
	struct error err;
	struct record_loop loop = { .recording = recording, .command = recording_command(recording) };
	loop.providers = &options->settings.providers;
	loop.main_needs = (loop.providers->span_sources.size ? NEED_SPANS : 0) |
			  (options->settings.meters.count ? NEED_METERS : 0) |
			  (options->settings.calls ? NEED_FUNCTION_CALLS : 0) |
			  (options->settings.kernel_sources & KERNEL_NATIVE_BLOCKS ? NEED_NATIVE_BLOCKS : 0) |
			  (provider_list_has_profile(loop.providers, "leaks") ? NEED_LIVE_OBJECTS : 0);
	loop.diagnoses = loop.main_needs & (NEED_NATIVE_BLOCKS | NEED_LIVE_OBJECTS) ||
			 provider_list_has_profile(loop.providers, "triage") ||
			 provider_list_has_profile(loop.providers, "async");
	const struct continuous_settings *continuous = &options->settings.continuous;
	loop.ships = continuous->on_file;
	loop.has_notices = continuous->rotate_ns || continuous->keep_bytes || loop.ships;
	loop.diagnoses &= !continuous->rotate_ns && !loop.ships; // The command may take the file away.
	if (block_signals(&loop, &err) < 0)
		return report_error(&err);
	loop.live = options->live ? live_create(options->live == LIVE_JSON, STDOUT_FILENO) : NULL;
	int rc = record_and_summarize(&loop, &err);
	live_destroy(loop.live);
	close(loop.signal_fd);
	close(loop.stop.fd);
	if (rc == 0 && options->format != CONVERT_NONE && loop.stop.count < INTERRUPTS_TO_GIVE_UP)
		rc = convert_traces(recording_summary(recording), options->format, &err);
	if (rc == -EINTR && loop.stop.first) {
		report_error(&err);
		return 128 + loop.stop.first;
	}
	if (rc < 0)
		return report_error(&err);
	return loop.command ? command_status(&loop) : 0;
}

int record_main(int argc, char **argv)
{
	struct error err;
	CLEANUP(record_options_free) struct record_options options;
	struct recording *recording = NULL;
	int rc = record_options_parse(&options, argc, argv, &err);
	if (rc == 0)
		rc = recording_create(&options.settings, &recording, &err);
	if (rc != 0)
		return rc < 0 ? report_error(&err) : 0;
	int status = record(recording, &options);
	recording_destroy(recording);
	return status;
}
