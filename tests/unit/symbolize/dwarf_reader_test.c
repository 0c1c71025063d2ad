#include "symbolize/dwarf_reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "image/elf_file.h"
#include "tests/unit/unit.h"

#define HOLE_SIZE (256 << 20)

// A copy of this program, whose DWARF strings run on through a hole at the end of the file.
static int open_swollen_copy(void)
{
	CLEANUP(closep) int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	int fd = memfd_create("swollen", MFD_CLOEXEC);
	CLEANUP(elf_file_close) struct elf_file elf = { 0 };
	struct error err;
	assert_int_equal(file_copy(self, fd) ?: elf_file_open(fd, &elf, &err), 0);
	const Elf64_Shdr *strings = elf_file_section_named(&elf, ".debug_str");
	Elf64_Shdr swollen = *strings;
	swollen.sh_size = elf.size + HOLE_SIZE - swollen.sh_offset;
	assert_int_equal(
		pwrite(fd, &swollen, sizeof(swollen), elf.header.e_shoff + (strings - elf.sections) * sizeof(swollen)),
		sizeof(swollen));
	assert_int_equal(ftruncate(fd, elf.size + HOLE_SIZE), 0);
	return fd;
}

static void assert_no_child_is_left(void)
{
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static int create_within(struct dwarf_limits limits, struct error *err)
{
	CLEANUP(closep) int fd = open_swollen_copy();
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
	assert_int_equal(create_within((struct dwarf_limits){ HOLE_SIZE / 2, DWARF_LIMITS.cpu_seconds }, &err),
			 -EBADMSG);
	assert_non_null(strstr(err.cause, "128 MB"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_read_within_the_usual_limits),
		cmocka_unit_test(a_file_that_takes_too_much_memory_is_given_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
