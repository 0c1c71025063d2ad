// run_command answer|ignore|die [--as-root] COMMAND...: stands in for the recorder, and exits with COMMAND's status.
// It prints "paused PID" for each runtime, and then answers, ignores it or kills itself.
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "record/command/command.h"

#define EXIT_BAD_INPUT 3
#define EXIT_SIGNAL_BASE 128

static int serve(struct command *command, const char *mode)
{
	int status;
	while (!command_has_ended(command, &status)) {
		struct pollfd fds[] = { { command_pause_fd(command), POLLIN, 0 },
					{ command_exit_fd(command), POLLIN, 0 } };
		pid_t pid;
		poll(fds, ARRAY_SIZE(fds), -1);
		if (recv(fds[0].fd, &pid, sizeof(pid), MSG_DONTWAIT) != sizeof(pid))
			continue;
		dprintf(STDOUT_FILENO, "paused %d\n", pid);
		if (strcmp(mode, "die") == 0)
			raise(SIGKILL);
		if (strcmp(mode, "answer") == 0)
			send(fds[0].fd, &pid, sizeof(pid), MSG_NOSIGNAL);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return EXIT_BAD_INPUT;
	bool as_root = strcmp(argv[2], "--as-root") == 0;
	struct command_settings settings = { .argv = argv + 2 + as_root, .as_root = as_root, .pause_runtimes = true };
	struct command *command = NULL;
	struct error err;
	int status = EXIT_SUCCESS;
	if (command_create(&settings, &command, &err) < 0 || command_release(command, &err) < 0) {
		fprintf(stderr, "%s\n%s\n", err.cause, err.remedy);
		status = EXIT_BAD_INPUT;
	} else {
		status = serve(command, argv[1]);
	}
	command_destroy(command);
	return status;
}
