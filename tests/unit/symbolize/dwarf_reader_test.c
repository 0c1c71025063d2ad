#include "symbolize/dwarf_reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/unit/unit.h"

static void assert_no_child_is_left(void)
{
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static int create_within(struct dwarf_limits limits, struct error *err)
{
	CLEANUP(closep) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct dwarf_reader *reader = NULL;
	int rc = dwarf_reader_create(fd, -1, limits, &reader, err);
	struct dwarf_place places[DWARF_MAX_PLACES];
	if (rc == 0)
		assert_int_equal(dwarf_reader_find(reader, UINT64_MAX, places, err), 0);
	dwarf_reader_destroy(reader);
	assert_no_child_is_left();
	return rc;
}

static void a_file_is_read_within_the_usual_limits(void **state)
{
	struct error err;
	assert_int_equal(create_within(DWARF_LIMITS, &err), 0);
}

static void a_file_that_takes_too_much_memory_is_given_up(void **state)
{
	struct error err;
	assert_int_equal(create_within((struct dwarf_limits){ 0, DWARF_LIMITS.cpu_seconds }, &err), -EBADMSG);
	assert_non_null(strstr(err.cause, "0 MB"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_read_within_the_usual_limits),
		cmocka_unit_test(a_file_that_takes_too_much_memory_is_given_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
