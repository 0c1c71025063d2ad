#include "tests/unit/unit.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "record/sinks/output_file.h"

static int enter_new_folder(void **state)
{
	*state = xstrdup("/tmp/output_file_test.XXXXXX");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static size_t count_entries(bool remove_them)
{
	size_t count = 0;
	DIR *folder = opendir(".");
	assert_non_null(folder);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_type != DT_DIR)
			count += !remove_them || unlink(entry->d_name) == 0;
	}
	closedir(folder);
	return count;
}

static int remove_folder(void **state)
{
	CLEANUP(freep) char *folder = *state;
	count_entries(true);
	return rmdir(folder);
}

static void assert_text(const char *path, const char *expected)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	assert_int_equal(file_read_all(AT_FDCWD, path, 100, &text), 0);
	assert_string_equal(buffer_string(&text), expected);
}

// The file's text is the name that it is expected to get.
static void assert_created(const char *path, const char *extension, unsigned number, const char *expected)
{
	CLEANUP(output_file_close) struct output_file file = { 0 };
	struct error err;
	assert_int_equal(output_file_open_new(&file, path, extension, number, &err), 0);
	assert_int_equal(file_write_all(file.fd, expected, 1), 0);
	assert_int_equal(output_file_publish(&file, expected + 1, strlen(expected) - 1, &err), 0);
	assert_int_equal(output_file_finish(&file, &err), 0);
	assert_string_equal(file.path, expected);
	assert_text(expected, expected);
}

static void a_name_of_ours_replaces_no_file_link_or_fifo(void **state)
{
	assert_created("t.a.json", ".a.json", 0, "t.a.json");
	assert_int_equal(symlink("absent", "t-2.a.json"), 0);
	assert_int_equal(mkfifo("t-3.a.json", 0600), 0);
	assert_created("t.a.json", ".a.json", 0, "t-4.a.json");
	assert_text("t.a.json", "t.a.json");
	assert_int_equal(count_entries(false), 4);
}

static void a_series_skips_the_numbers_that_are_taken(void **state)
{
	assert_created("t.nettrace", TRACE_EXTENSION, 2, "t.2.nettrace");
	assert_created("t.nettrace", TRACE_EXTENSION, 2, "t.3.nettrace");
	assert_created("bare", TRACE_EXTENSION, 2, "bare.2");
}

static void a_name_of_the_users_replaces_a_file_only_when_it_is_published(void **state)
{
	assert_created("t", NULL, 0, "t");
	CLEANUP(output_file_close) struct output_file file = { 0 };
	struct error err;
	assert_int_equal(output_file_open(&file, "t", &err), 0);
	assert_int_equal(count_entries(false), 1);
	assert_text("t", "t");
	assert_int_equal(output_file_publish(&file, "new", 3, &err), 0);
	assert_int_equal(count_entries(false), 1);
	assert_text("t", "new");
}

// As on a file system without O_TMPFILE, where the open file is a deleted one.
static void a_file_that_cannot_be_linked_is_copied(void **state)
{
	CLEANUP(output_file_close) struct output_file file = { 0 };
	struct error err;
	assert_int_equal(output_file_open(&file, "t", &err), 0);
	close(file.fd);
	file.fd = open("deleted", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	assert_int_equal(unlink("deleted"), 0);
	assert_int_equal(file_write_all(file.fd, "one ", 4), 0);
	assert_int_equal(output_file_publish(&file, "two", 3, &err), 0);
	assert_int_equal(count_entries(false), 1);
	assert_text("t", "one two");
}

static void a_failed_sync_is_reported(void **state)
{
	CLEANUP(output_file_close) struct output_file file = { 0 };
	struct error err;
	assert_int_equal(output_file_open(&file, "t", &err), 0);
	assert_int_equal(output_file_publish(&file, "", 0, &err), 0);
	close(file.fd);
	file.fd = open("t", O_PATH | O_CLOEXEC); // It can be closed, but not synced.
	assert_int_equal(output_file_finish(&file, &err), -EBADF);
	assert_non_null(strstr(err.cause, "cannot sync t"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_new_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_name_of_ours_replaces_no_file_link_or_fifo),
		TEST(a_series_skips_the_numbers_that_are_taken),
		TEST(a_name_of_the_users_replaces_a_file_only_when_it_is_published),
		TEST(a_file_that_cannot_be_linked_is_copied),
		TEST(a_failed_sync_is_reported),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
