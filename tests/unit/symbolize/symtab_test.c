#include "symbolize/symtab.h"

#include <string.h>

#include "tests/unit/image/elf_fixture.h"

DEFINE_CLEANUP(struct symtab, symtab_destroy)

// Leaves "full", and "root/lib/stripped" made from it.
static void build_library(const char *options)
{
	write_file("code.c", "int getpid(void);\n"
			     "int __exported(void) { return getpid(); }\n"
			     "int exported(void) __attribute__((weak, alias(\"__exported\")));\n"
			     "static int hidden(void) { return 1; }\n"
			     "asm(\".globl unsized; .type unsized, %function; unsized: nop; ret\");\n"
			     "static int second(void) { return 2; }\n"
			     "void *chosen(void) __attribute__((ifunc(\"resolve\")));\n"
			     "static int variant(void) { return 3; }\n"
			     "static void *resolve(void) { return variant; }\n"
			     "void in_d(void) asm(\"_D4shop3addFZv\"); void in_d(void) {}\n");
	CLEANUP(freep)
	char *command =
		xasprintf("rm -rf root && mkdir -p root/lib && gcc -shared -fPIC -fno-toplevel-reorder code.c -o full "
			  "-Wl,-Ttext-segment=0x200000 %s && objcopy --only-keep-debug full names.debug &&"
			  "objcopy -S --add-gnu-debuglink=names.debug full root/lib/stripped",
			  options);
	shell(command);
}

static void assert_name(const char *path, const char *symbol, const char *expected)
{
	CLEANUP(closep) int root = open("root", O_PATH);
	CLEANUP(closep) int fd = open(path, O_RDONLY);
	const struct debug_search search = { .path = "/lib/stripped", .root_fds = &root, .root_count = 1 };
	CLEANUP(symtab_destroyp) struct symtab *tab = NULL;
	struct error err;
	assert_int_equal(symtab_create_elf(fd, &search, &tab, &err), 0);
	struct symtab_entry entry;
	assert_string_equal(symtab_find(tab, offset_of("full", symbol) + 1, &entry) ? entry.name : "", expected);
}

static void every_kind_of_function_is_named(void **state)
{
	build_library("");
	assert_name("full", "__exported", "exported");
	assert_name("full", "hidden", "hidden");
	assert_name("full", "unsized", "unsized");
	assert_name("full", "resolve", "chosen");
	assert_name("full", "getpid@plt", "getpid@plt");
}

static void stripped_function_does_not_take_its_neighbours_name(void **state)
{
	build_library("");
	assert_name("root/lib/stripped", "__exported", "exported");
	assert_name("root/lib/stripped", "hidden", "");
	assert_name("root/lib/stripped", "unsized", "unsized");
	assert_name("root/lib/stripped", "second", "");
}

static void implementation_of_an_ifunc_takes_its_name_only_if_it_has_none(void **state)
{
	build_library("");
	assert_name("full", "variant", "variant");
	assert_name("root/lib/stripped", "variant", "chosen");
}

static void table_holds_the_names_that_a_child_demangles(void **state)
{
	build_library("");
	assert_name("full", "_D4shop3addFZv", "shop.add()");
}

static void exported_names_need_no_section_table(void **state)
{
	static const char *const styles[] = { "-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv" };
	for (size_t i = 0; i < ARRAY_SIZE(styles); i++) {
		build_library(styles[i]);
		shell("dd if=/dev/zero of=root/lib/stripped bs=1 seek=60 count=4 conv=notrunc status=none");
		assert_name("root/lib/stripped", "__exported", "exported");
		assert_name("root/lib/stripped", "unsized", "unsized");
		assert_name("root/lib/stripped", "hidden", "");
	}
}

static void debug_file_completes_a_partial_table(void **state)
{
	build_library("");
	shell("objcopy -x --add-gnu-debuglink=names.debug full root/lib/stripped && cp names.debug root/lib");
	assert_name("root/lib/stripped", "hidden", "hidden");
}

static void debug_file_is_found_in_each_place(void **state)
{
	static const char *const places[] = { "lib/names.debug", "lib/.debug/names.debug",
					      "usr/lib/debug/lib/names.debug",
					      "usr/lib/debug/.build-id/ab/cdef01.debug" };
	build_library("-Wl,--build-id=0xabcdef01");
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		CLEANUP(freep)
		char *command = xasprintf("find root -name '*.debug' -type f -delete && install -D names.debug root/%s",
					  places[i]);
		shell(command);
		assert_name("root/lib/stripped", "hidden", "hidden");
	}
}

static void debug_file_of_another_build_is_ignored(void **state)
{
	build_library("-Wl,--build-id=0x11111111");
	shell("mv names.debug other.debug");
	build_library("-Wl,--build-id=0x22222222");
	shell("mv other.debug root/lib/names.debug");
	assert_name("root/lib/stripped", "hidden", "");
}

static void checksum_decides_without_a_build_id(void **state)
{
	build_library("-Wl,--build-id=none");
	shell("cp names.debug root/lib");
	assert_name("root/lib/stripped", "hidden", "hidden");
	shell("echo >>root/lib/names.debug");
	assert_name("root/lib/stripped", "hidden", "");
}

static void debug_link_leads_neither_out_of_the_root_nor_into_a_fifo(void **state)
{
	build_library("");
	shell("ln -s $PWD/names.debug root/lib && mkdir root/lib/.debug && mkfifo root/lib/.debug/names.debug");
	assert_name("root/lib/stripped", "hidden", "");
}

static void mini_debug_info_is_unpacked(void **state)
{
	build_library("");
	shell("xz -f names.debug && objcopy --add-section .gnu_debugdata=names.debug.xz root/lib/stripped");
	assert_name("root/lib/stripped", "hidden", "hidden");
}

static void kernel_symbols_have_modules_and_bounds(void **state)
{
	write_file("kallsyms", "0000000000000000 A fixed_percpu_data\n"
			       "ffffffff81000000 T _text\nffffffff81000000 T startup_64\n"
			       "ffffffff81000100 t last\nffffffff81000200 T _etext\nffffffff81000300 D data\n"
			       "ffffffffc0900000 t bpf_prog_1\t[bpf]\nffffffffc0000000 t xfs_read\t[xfs]\n");
	CLEANUP(symtab_destroyp) struct symtab *tab = NULL;
	struct error err;
	assert_int_equal(symtab_create_kernel("kallsyms", &tab, &err), 0);
	struct symtab_entry entry;
	assert_true(symtab_find(tab, 0xffffffff810000ff, &entry));
	assert_string_equal(entry.name, "startup_64");
	assert_string_equal(entry.module, "vmlinux");
	assert_int_equal(entry.end, 0xffffffff81000100);
	assert_true(symtab_find(tab, 0xffffffffc0000010, &entry));
	assert_string_equal(entry.module, "xfs");
	assert_true(symtab_find(tab, 0xffffffffc0900010, &entry));
	assert_string_equal(entry.module, "bpf");
	assert_false(symtab_find(tab, 0xffffffff81000300, &entry));
	assert_false(symtab_find(tab, 0xffffffffc0800000, &entry));
}

static void hidden_kernel_addresses_come_with_a_remedy(void **state)
{
	write_file("kallsyms", "0000000000000000 T _text\n0000000000000000 t schedule\n");
	struct symtab *tab;
	struct error err;
	assert_int_equal(symtab_create_kernel("kallsyms", &tab, &err), -EPERM);
	assert_non_null(strstr(err.remedy, "kptr_restrict"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_function_is_named),
		cmocka_unit_test(stripped_function_does_not_take_its_neighbours_name),
		cmocka_unit_test(implementation_of_an_ifunc_takes_its_name_only_if_it_has_none),
		cmocka_unit_test(table_holds_the_names_that_a_child_demangles),
		cmocka_unit_test(exported_names_need_no_section_table),
		cmocka_unit_test(debug_file_completes_a_partial_table),
		cmocka_unit_test(debug_file_is_found_in_each_place),
		cmocka_unit_test(debug_file_of_another_build_is_ignored),
		cmocka_unit_test(checksum_decides_without_a_build_id),
		cmocka_unit_test(debug_link_leads_neither_out_of_the_root_nor_into_a_fifo),
		cmocka_unit_test(mini_debug_info_is_unpacked),
		cmocka_unit_test(kernel_symbols_have_modules_and_bounds),
		cmocka_unit_test(hidden_kernel_addresses_come_with_a_remedy),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
