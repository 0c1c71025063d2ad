#include "record/continuous/file_command.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/text.h"
#include "linux/clock.h"

#define KEPT_OUTPUT_SIZE 4096
#define KEPT_LINE_COUNT 20
#define READ_SIZE 65536
#define FLOOD_SIZE (1 << 20) // After this much output, each read waits for POLL_MS.
#define POLL_MS 10
#define DEATH_WAIT_NS NS_PER_S // A killed process can hang in a file system.

int file_command_check(struct error *err)
{
	if (access(FILE_COMMAND_SHELL, X_OK) == 0)
		return 0;
	error_say(err, ERROR_MACHINE, -ENOENT,
		  "--on-file runs its command with " FILE_COMMAND_SHELL ", which is missing");
	error_advise(err, "Install a shell, such as busybox's, or ship the finished files from outside.");
	return -ENOENT;
}

static char *make_script(const char *text)
{
	size_t length = strlen(text);
	while (length && strchr("; \t\r\n", text[length - 1]))
		length--;
	return text_matches_any(text, "*$1|*${1|*$@|*${@|*$*") ? xstrdup(text)
							       : xasprintf("%.*s \"$1\"", (int)length, text);
}

static int spawn(const char *text, const char *path, int output_fd, pid_t *ret)
{
	CLEANUP(freep) char *script = make_script(text);
	char *argv[] = { "sh", "-c", script, "sh", (char *)path, NULL };
	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	posix_spawnattr_init(&attributes);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	// Without a session of its own, a Ctrl-C that ends the recording would end an upload.
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	int code = posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO)
			   ?: posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
	if (!code && access("/dev/null", R_OK) == 0)
		code = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	return -(code ?: posix_spawn(ret, FILE_COMMAND_SHELL, &actions, &attributes, argv, environ));
}

// Returns how much it read, and closes the pipe at its end.
static size_t read_output(int *fd, struct buffer *output)
{
	ssize_t size = *fd < 0 ? -1 : read(*fd, buffer_reserve(output, READ_SIZE), READ_SIZE);
	if (size == 0)
		closep(fd);
	output->size += MAX(size, 0);
	if (output->size > KEPT_OUTPUT_SIZE)
		buffer_consume(output, output->size - KEPT_OUTPUT_SIZE);
	return MAX(size, 0);
}

static void keep_last_lines(struct buffer *output)
{
	size_t start = output->size;
	for (unsigned count = 0; start && (output->data[start - 1] != '\n' || count++ < KEPT_LINE_COUNT);)
		start--;
	if (start)
		buffer_consume(output, start);
}

// Leaves the shell a zombie, so that its number still stands for its process group.
static int wait_for_end(const struct file_command *command, pid_t pid, int *output_fd, struct buffer *output,
			struct error *err)
{
	CLEANUP(closep) int pid_fd = syscall(SYS_pidfd_open, pid, 0);
	uint64_t deadline_ns = clock_now_ns() + command->timeout_ns, output_size = 0;
	siginfo_t end = { 0 };
	for (;;) {
		if (waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) < 0)
			return error_set(err, -errno, "its exit status is unknown");
		if (end.si_pid)
			break;
		if (clock_now_ns() >= deadline_ns)
			return error_say(err, ERROR_FAILED, -ETIMEDOUT, "it was killed after %g s (--on-file-timeout)",
					 (double)command->timeout_ns / NS_PER_S);
		bool floods = output_size > FLOOD_SIZE;
		struct pollfd watched[] = { { command->cancel_fd, POLLIN, 0 },
					    { pid_fd, POLLIN, 0 },
					    { floods ? -1 : *output_fd, POLLIN, 0 } };
		uint64_t left_ms = (deadline_ns - MIN(deadline_ns, clock_now_ns())) / NS_PER_MS + 1;
		poll(watched, ARRAY_SIZE(watched), floods || pid_fd < 0 ? POLL_MS : (int)MIN(left_ms, INT32_MAX));
		if (watched[0].revents)
			return error_say(err, ERROR_FAILED, -EINTR, "it was interrupted");
		output_size += read_output(output_fd, output);
	}
	if (end.si_code != CLD_EXITED)
		return error_say(err, ERROR_FAILED, -ECHILD, "it was ended by signal %d", end.si_status);
	return end.si_status ? error_say(err, ERROR_FAILED, -ECHILD, "it exited with %d", end.si_status) : 0;
}

static void reap(const struct file_command *command, pid_t group)
{
	uint64_t deadline_ns = clock_now_ns() + DEATH_WAIT_NS;
	for (pid_t pid; (pid = waitpid(-group, NULL, WNOHANG)) >= 0 && clock_now_ns() < deadline_ns;)
		if (!pid)
			poll(NULL, 0, 1);
	for (;;) {
		siginfo_t end = { 0 };
		if (waitid(P_ALL, 0, &end, WEXITED | WNOHANG | WNOWAIT) < 0 || !end.si_pid ||
		    end.si_pid == command->spared_pid || getsid(end.si_pid) == getsid(0))
			return;
		waitpid(end.si_pid, NULL, WNOHANG);
	}
}

int file_command_run(const struct file_command *command, const char *path, struct buffer *output, struct error *err)
{
	int fds[2];
	if (pipe2(fds, O_CLOEXEC) < 0)
		return error_set(err, -errno, "it could not be started");
	CLEANUP(closep) int output_fd = fds[0];
	fcntl(output_fd, F_SETFL, O_NONBLOCK);
	pid_t pid = 0;
	int rc = spawn(command->text, path, fds[1], &pid);
	close(fds[1]);
	if (rc < 0)
		return error_set(err, rc, "it could not be started");
	rc = wait_for_end(command, pid, &output_fd, output, err);
	kill(-pid, SIGKILL);
	read_output(&output_fd, output);
	keep_last_lines(output);
	reap(command, pid);
	return rc;
}
