#include "dotnet/errands.h"

#include <errno.h>
#include <signal.h>

#include "base/alloc.h"
#include "tests/unit/unit.h"

// In these tests the "pid" is a pipe, and an errand is stuck until a byte arrives on it.
static int open_after_byte(pid_t pipe_fd)
{
	char byte;
	return read(pipe_fd, &byte, 1) == 1 ? dup(pipe_fd) : -EIO;
}

static void stuck_errand_is_given_up_and_holds_no_other(void **state)
{
	int stuck[2], ready[2];
	assert_int_equal(pipe(stuck), 0);
	assert_int_equal(pipe(ready), 0);
	assert_int_equal(write(ready[1], "x", 1), 1);
	struct errands errands = { 0 };
	assert_int_equal(errands_open(&errands, stuck[0], open_after_byte), -ETIMEDOUT);
	assert_int_equal(errands_open(&errands, stuck[0], open_after_byte), -ETIMEDOUT);
	CLEANUP(closep) int fd = errands_open(&errands, ready[0], open_after_byte);
	assert_true(fd >= 0);

	// One byte frees the only errand that was begun, and the other serves the next.
	assert_int_equal(write(stuck[1], "xx", 2), 2);
	int again;
	while ((again = errands_open(&errands, stuck[0], open_after_byte)) == -ETIMEDOUT)
		usleep(1000);
	assert_int_equal(close(again), 0);
	errands_free(&errands);

	// The abandoned errand's descriptor was closed too, or the pipe would still have a reader.
	close(stuck[0]);
	signal(SIGPIPE, SIG_IGN);
	assert_int_equal(write(stuck[1], "x", 1), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stuck_errand_is_given_up_and_holds_no_other),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
