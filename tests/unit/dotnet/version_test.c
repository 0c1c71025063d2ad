// Which request a process is asked for its version. This program stands in for a self-contained app.
#include "dotnet/version.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "linux/clock.h"
#include "tests/unit/unit.h"

static bool is_only_pinged(const char *mode, const char *character, size_t count)
{
	CLEANUP(buffer_free) struct buffer argument = { 0 };
	while (count--)
		buffer_text(&argument, character);
	pid_t pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execl("/proc/self/exe", "app", mode, buffer_string(&argument), NULL);
		_exit(EXIT_FAILURE);
	}
	int status;
	assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
	assert_true(WIFSTOPPED(status));

	CLEANUP(jobs_destroyp) struct jobs *jobs = NULL;
	struct error err;
	assert_int_equal(jobs_create(clock_now_ns, &jobs, &err), 0);
	CLEANUP(buffer_free) struct buffer request = { 0 };
	bool is_ping = version_request_encode(jobs, pid, &request).is_ping;
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return is_ping;
}

static void short_command_line_is_asked_for(void **state)
{
	assert_false(is_only_pinged("keep", "é", 100));
}

// Each is 32,700 UTF-16 units, which is the fatal length.
static void fatal_command_line_is_never_asked_for_in_any_encoding(void **state)
{
	assert_true(is_only_pinged("keep", "x", 32700));
	assert_true(is_only_pinged("keep", "€", 32700));
	assert_true(is_only_pinged("keep", "𝄞", 16350));
	assert_true(is_only_pinged("keep", "\xff", 32700));
}

static void overwritten_arguments_count_as_they_were(void **state)
{
	assert_true(is_only_pinged("erase", "x", 32700));
}

int main(int argc, char **argv)
{
	if (argc == 3) {
		if (strcmp(argv[1], "erase") == 0)
			memset(argv[2], 0, strlen(argv[2]));
		return raise(SIGSTOP);
	}
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_command_line_is_asked_for),
		cmocka_unit_test(fatal_command_line_is_never_asked_for_in_any_encoding),
		cmocka_unit_test(overwritten_arguments_count_as_they_were),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
