#include "symbolize/confinement.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/unit.h"

#define LIMIT (16 << 20)

static bool can_map(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static void a_child_can_only_compute_and_answer(void **state)
{
	int fds[2];
	assert_int_equal(pipe(fds), 0);
	pid_t pid = fork();
	if (pid == 0) {
		dup2(fds[1], STDIN_FILENO);
		confine_child((struct child_limits){ LIMIT, 10 }, STDIN_FILENO);
		const bool can[] = { can_map(LIMIT / 2), can_map(LIMIT), open("/dev/null", O_RDONLY) >= 0,
				     fcntl(fds[1], F_GETFD) >= 0 };
		_exit(write(STDIN_FILENO, can, sizeof(can)) != sizeof(can));
	}
	close(fds[1]);
	const bool expected[] = { true, false, false, false };
	bool can[sizeof(expected)];
	assert_int_equal(read(fds[0], can, sizeof(can)), sizeof(can));
	assert_memory_equal(can, expected, sizeof(expected));
	assert_int_equal(waitpid(pid, NULL, 0), pid);
	close(fds[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_child_can_only_compute_and_answer) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
