#include "tests/unit/remove_tree.h"
#include "viewer/sources.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "tests/unit/unit.h"

static char folder[] = "/tmp/sources-test-XXXXXX";

static void write_lines(const char *path, const char *word)
{
	FILE *file = fopen(path, "w");
	assert_non_null(file);
	for (int line = 1; line <= 40; line++)
		fprintf(file, "%s %d.\n", word, line);
	fclose(file);
}

static int make_files(void **state)
{
	if (!mkdtemp(folder) || chdir(folder) < 0 || mkdir("code", 0700) < 0)
		return -1;
	write_lines("code/Cart.cs", "inside");
	write_lines("code/settings.json", "private");
	write_lines("Outside.cs", "private");
	CLEANUP(freep) char *outside = xasprintf("%s/Outside.cs", folder);
	return symlink(outside, "code/Absolute.cs") ?: symlink("../Outside.cs", "code/Relative.cs") ?: symlink("..", "code/up") ?: mkfifo("code/Pipe.cs", 0600);
}

static int remove_files(void **state)
{
	return remove_tree(folder);
}

// For a trace that has line 20 of that path. Returns the number of files that were found.
static size_t write_sources(const char *path, struct buffer *out)
{
	const struct page_stacks stacks = { .files = &path,
					    .file_count = 1,
					    .places = &(struct page_place){ .file = 1, .line = 20 },
					    .place_count = 1 };
	CLEANUP(closep) int fd = open("code", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct json json = { .out = out };
	json_begin_object(&json, NULL);
	return page_sources_write(&stacks, fd, &json);
}

static void a_file_is_found_by_the_end_of_its_path_and_gives_only_the_lines_nearby(void **state)
{
	static const char *const paths[] = { "/build/src/Cart.cs", "C:\\src\\Cart.cs", "Cart.cs" };
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		CLEANUP(buffer_free) struct buffer out = { 0 };
		assert_int_equal(write_sources(paths[i], &out), 1);
		assert_non_null(strstr(buffer_string(&out), "null,\"inside 12.\""));
		assert_non_null(strstr(buffer_string(&out), "\"inside 28.\",null"));
	}
}

static void only_source_code_below_the_folder_is_read(void **state)
{
	CLEANUP(freep) char *outside = xasprintf("%s/Outside.cs", folder);
	const char *const paths[] = { outside,	     "../Outside.cs", "..\\Outside.cs", "/../Outside.cs", "Absolute.cs",
				      "Relative.cs", "up/Outside.cs", "Pipe.cs",	"settings.json",  "" };
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		CLEANUP(buffer_free) struct buffer out = { 0 };
		assert_int_equal(write_sources(paths[i], &out), 0);
		assert_null(strstr(buffer_string(&out), "private"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_found_by_the_end_of_its_path_and_gives_only_the_lines_nearby),
		cmocka_unit_test(only_source_code_below_the_folder_is_read),
	};
	return cmocka_run_group_tests(tests, make_files, remove_files);
}
