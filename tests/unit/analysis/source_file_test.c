#include "analysis/source_file.h"

#include <stdio.h>
#include <sys/stat.h>

#include "tests/unit/unit.h"

static char folder[] = "/tmp/source-file-XXXXXX";
static const char *const folders[] = { "checkout", "checkout/Shop", "elsewhere" };
static const char *const files[] = { "checkout/Shop/Pricing.cs", "elsewhere/Cart.cs", "elsewhere/secret" };

// Each file holds its own path. The tests run in the checkout.
static int make_files(void **state)
{
	assert_non_null(mkdtemp(folder));
	assert_int_equal(chdir(folder), 0);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		assert_int_equal(mkdir(folders[i], 0700), 0);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		FILE *file = fopen(files[i], "w");
		fputs(files[i], file);
		fclose(file);
	}
	assert_int_equal(symlink("secret", "elsewhere/Link.cs"), 0);
	assert_int_equal(mkfifo("elsewhere/Pipe.cs", 0600), 0);
	return chdir("checkout");
}

static int remove_files(void **state)
{
	int rc = chdir(folder) | unlink("elsewhere/Link.cs") | unlink("elsewhere/Pipe.cs");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		rc |= unlink(files[i]);
	for (size_t i = ARRAY_SIZE(folders); i--;)
		rc |= rmdir(folders[i]);
	return rc | rmdir(folder);
}

// A trace's path that starts with "@" lies in the test's folder. `expected` is "" for no file.
static void assert_reads(const char *name, const char *trace_path, const char *expected)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(freep)
	char *path = *trace_path == '@' ? xasprintf("%s%s", folder, trace_path + 1) : xstrdup(trace_path);
	CLEANUP(freep) char *found = source_file_read(name, path, &text);
	assert_string_equal(buffer_string(&text), expected);
	assert_int_equal(found != NULL, *expected != 0);
}

static void paths_overlap_by_whole_names(void **state)
{
	assert_int_equal(source_path_overlap("Pricing.cs", "/_/src/Shop/Pricing.cs"), 1);
	assert_int_equal(source_path_overlap("./Shop//Pricing.cs", "/_/src/Shop/./Pricing.cs"), 2);
	assert_int_equal(source_path_overlap("/home/me/shop/pricing.cs", "C:\\agent\\Shop\\Pricing.cs"), 2);
	assert_int_equal(source_path_overlap("pricing.cs", "/src/Pricing.cs"), 0);
	assert_int_equal(source_path_overlap("Pricing.cs", "/src/OldPricing.cs"), 0);
	assert_int_equal(source_path_overlap("", "/"), 0);
}

static void a_short_name_is_found_by_the_end_of_the_build_machines_path(void **state)
{
	assert_reads("Pricing.cs", "/_/Shop/Pricing.cs", "checkout/Shop/Pricing.cs");
	assert_reads("Pricing.cs", "C:\\agent\\1\\Shop\\Pricing.cs", "checkout/Shop/Pricing.cs");
	assert_reads("Pricing.cs", "/src/Pricing.cs", "checkout/Shop/Pricing.cs");
	assert_reads("Shop/Pricing.cs", "/src/Pricing.cs", "checkout/Shop/Pricing.cs");
	assert_reads("Cart.cs", "@/elsewhere/Cart.cs", "elsewhere/Cart.cs");
}

static void the_trace_chooses_no_file(void **state)
{
	assert_reads("Link.cs", "@/elsewhere/Link.cs", "");
	assert_reads("Pipe.cs", "@/elsewhere/Pipe.cs", "");
	assert_reads("Cart.cs", "/_/../elsewhere/Cart.cs", "");
	assert_reads("Other.cs", "@/elsewhere/secret", "");
}

// `expected` has a bar after each line.
static void assert_lines(const char *path, const char *bytes, size_t size, const char *expected)
{
	CLEANUP(buffer_free) struct buffer file = { 0 }, line = { 0 }, lines = { 0 };
	buffer_put(&file, bytes, size);
	for (struct cursor text = source_text_decode(&file); text.left;) {
		source_text_take_line(&text, path, &line);
		buffer_printf(&lines, "%s|", buffer_string(&line));
	}
	assert_string_equal(buffer_string(&lines), expected);
}

#define ASSERT_LINES(path, bytes, expected) assert_lines(path, bytes, sizeof(bytes) - 1, expected)

static void lines_are_counted_as_the_compiler_does_in_each_encoding(void **state)
{
	ASSERT_LINES("A.cs", "\xef\xbb\xbfx\r\n\r\nö\ty\rz\0!", "x||ö   y|z !|");
	ASSERT_LINES("A.cs", "\xff\xfex\0\r\0\n\0\xf6\0", "x|ö|");
	ASSERT_LINES("A.cs", "\xfe\xff\0x\0\n\0\xf6", "x|ö|");
	ASSERT_LINES("A.cs", "x\u2028y\n", "x|y|");
	ASSERT_LINES("a.c", "x\u2028y\n", "x\u2028y|");
	ASSERT_LINES("A.cs", "\xf6\n\x85y", "\ufffd|\ufffdy|"); // Windows-1252.
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_overlap_by_whole_names),
		cmocka_unit_test(a_short_name_is_found_by_the_end_of_the_build_machines_path),
		cmocka_unit_test(the_trace_chooses_no_file),
		cmocka_unit_test(lines_are_counted_as_the_compiler_does_in_each_encoding),
	};
	return cmocka_run_group_tests(tests, make_files, remove_files);
}
