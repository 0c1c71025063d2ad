#include "record/command/command.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "tests/unit/unit.h"

#define SETTINGS(...) \
	(&(struct command_settings){ .argv = (char *[]){ __VA_ARGS__, NULL }, .as_root = true, .pause_runtimes = true })

static struct command *start(const struct command_settings *settings)
{
	struct command *command = NULL;
	struct error err;
	assert_int_equal(command_create(settings, &command, &err), 0);
	assert_int_equal(command_release(command, &err), 0);
	return command;
}

static int finish(struct command *command)
{
	int status = -1;
	poll(&(struct pollfd){ .fd = command_exit_fd(command), .events = POLLIN }, 1, -1);
	assert_true(command_has_ended(command, &status));
	command_destroy(command);
	return status;
}

static void exit_status_and_signal_are_reported(void **state)
{
	assert_int_equal(finish(start(SETTINGS("sh", "-c", "exit 7"))), W_EXITCODE(7, 0));
	struct command *command = start(SETTINGS("sleep", "100"));
	int status;
	assert_false(command_has_ended(command, &status));
	kill(command_pid(command), SIGTERM);
	assert_int_equal(finish(command), W_EXITCODE(0, SIGTERM));
}

static void a_program_that_cannot_run_is_refused_at_once(void **state)
{
	struct command *command;
	struct error err;
	assert_int_equal(command_create(SETTINGS("no-such-program"), &command, &err), -ENOENT);
	assert_int_equal(err.kind, ERROR_INPUT);
	assert_non_null(strstr(err.cause, "no-such-program"));
	assert_int_equal(command_create(SETTINGS("./LICENSE"), &command, &err), -EACCES);
	assert_int_equal(command_create(SETTINGS("./tests"), &command, &err), -EISDIR);
}

static void a_command_that_is_not_released_never_runs(void **state)
{
	char folder[] = "/tmp/command-test-XXXXXX";
	assert_non_null(mkdtemp(folder));
	struct command *command = NULL;
	struct error err;
	assert_int_equal(command_create(SETTINGS("rmdir", folder), &command, &err), 0);
	command_destroy(command);
	assert_int_equal(rmdir(folder), 0);
}

static int advertise(size_t size)
{
	static const char advertisement[34] = "ADVR_V1\0cookie";
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("DOTNET_DiagnosticPorts");
	strncpy(address.sun_path, path ? path : "", sizeof(address.sun_path) - 1);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || write(fd, advertisement, size) < 0)
		_exit(EXIT_FAILURE);
	return fd;
}

// This program as COMMAND: a client that stalls, a runtime that is resumed, and that runtime's next connection.
static int play_runtime(void)
{
	char request[20];
	int stalled = advertise(5), paused = advertise(34);
	if (read(paused, request, sizeof(request)) != sizeof(request) || request[16] != 4 || request[17] != 1)
		return EXIT_FAILURE;
	close(paused);
	int idle = advertise(34);
	bool stalled_was_dropped = read(stalled, request, 1) == 0;
	bool idle_is_held = recv(idle, request, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN;
	return stalled_was_dropped && idle_is_held ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void a_runtime_is_announced_once_despite_a_stalled_client(void **state)
{
	struct command *command = start(SETTINGS("/proc/self/exe", "runtime"));
	pid_t pid = 0;
	assert_int_equal(recv(command_pause_fd(command), &pid, sizeof(pid), 0), sizeof(pid));
	assert_int_equal(pid, command_pid(command));
	assert_int_equal(send(command_pause_fd(command), &pid, sizeof(pid), 0), sizeof(pid));
	assert_int_equal(recv(command_pause_fd(command), &pid, sizeof(pid), 0), 0);
	assert_int_equal(finish(command), 0);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return play_runtime();
	unsetenv("DOTNET_DiagnosticPorts");
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exit_status_and_signal_are_reported),
		cmocka_unit_test(a_program_that_cannot_run_is_refused_at_once),
		cmocka_unit_test(a_command_that_is_not_released_never_runs),
		cmocka_unit_test(a_runtime_is_announced_once_despite_a_stalled_client),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
