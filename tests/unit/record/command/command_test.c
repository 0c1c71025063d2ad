#include "linux/fd_passing.h"
#include "record/command/command.h"

#include <fcntl.h>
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
	const char *ports = getenv("DOTNET_DiagnosticPorts") ?: "";
	memcpy(address.sun_path, ports, MIN(strcspn(ports, ","), sizeof(address.sun_path) - 1));
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || write(fd, advertisement, size) < 0)
		_exit(EXIT_FAILURE);
	return fd;
}

// This program as COMMAND: a client that stalls, and a runtime that connects to the port, passes the gate, and exits
// with the byte that it is sent.
static int play_runtime(void)
{
	advertise(5);
	int connection = advertise(34);
	char *list = getenv("CORECLR_NOTIFICATION_PROFILERS"), byte;
	bool has_passed = list && open(strsep(&list, "="), O_RDONLY) >= 0;
	return has_passed && read(connection, &byte, 1) == 1 ? byte : EXIT_FAILURE;
}

static void a_runtime_is_announced_and_its_connection_lent_despite_a_stalled_client(void **state)
{
	struct command *command = start(SETTINGS("/proc/self/exe", "runtime"));
	int pause_fd = command_pause_fd(command), reply[2], connection;
	pid_t pid = 0;
	assert_int_equal(recv(pause_fd, &pid, sizeof(pid), 0), sizeof(pid));
	assert_int_equal(pid, command_pid(command));

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, reply), 0);
	assert_int_equal(fd_passing_send(pause_fd, &pid, sizeof(pid), reply[1]), 0);
	close(reply[1]);
	poll(&(struct pollfd){ .fd = reply[0], .events = POLLIN }, 1, -1);
	char byte;
	assert_int_equal(fd_passing_receive(reply[0], &byte, 1, &connection), 1);
	assert_int_equal(write(connection, "\x2a", 1), 1);

	assert_int_equal(send(pause_fd, &pid, sizeof(pid), 0), sizeof(pid));
	assert_int_equal(recv(pause_fd, &pid, sizeof(pid), 0), 0);
	assert_int_equal(finish(command), W_EXITCODE(0x2a, 0));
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
		cmocka_unit_test(a_runtime_is_announced_and_its_connection_lent_despite_a_stalled_client),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
