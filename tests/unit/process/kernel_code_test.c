#include "process/kernel_code.h"

#include "tests/unit/image/elf_fixture.h"

#define ADDRESS 0xffffffffc0000010
#define KERNEL "ffffffff81000000 T _text\nffffffff81000200 T _etext\n"

static struct symtab *read_symbols(const char *text)
{
	write_file("kallsyms", text);
	struct symtab *table;
	struct error err;
	assert_int_equal(symtab_create_kernel("kallsyms", &table, &err), 0);
	return table;
}

static const char *name_at(struct kernel_code *code, uint64_t time_ns)
{
	struct symtab_entry entry;
	assert_int_equal(kernel_code_find(code, ADDRESS, time_ns, &entry), 0);
	return entry.name ?: "?";
}

static void a_module_that_replaces_another_has_no_name_until_the_change_is_certain(void **state)
{
	CLEANUP(kernel_code_free) struct kernel_code code = { .checked_ns = 300, .changed_ns = 200 };
	code.first = code.earlier_modules = read_symbols(KERNEL "ffffffffc0000000 t xfs_read\t[xfs]\n");
	code.modules = read_symbols(KERNEL "ffffffffc0000000 t nfs_read\t[nfs]\n");
	assert_string_equal(name_at(&code, 199), "?");
	assert_string_equal(name_at(&code, 200), "nfs_read");

	code.job = 7;
	struct symtab_entry entry;
	assert_int_equal(kernel_code_find(&code, ADDRESS, 301, &entry), 7);
	assert_null(entry.name);
}

static void programs_at_one_address_have_their_names_only_in_their_time(void **state)
{
	CLEANUP(kernel_code_free) struct kernel_code code = { .checked_ns = 1000, .follows_programs = true };
	code.first = code.modules = read_symbols(KERNEL);
	const struct range range = { ADDRESS - 16, ADDRESS + 16 };
	kernel_code_add_program(&code, range, "first", 100);
	kernel_code_end_program(&code, range, "first", 200);
	kernel_code_add_program(&code, range, "second", 300);
	assert_string_equal(name_at(&code, 50), "?");
	assert_string_equal(name_at(&code, 150), "first");
	assert_string_equal(name_at(&code, 250), "?");
	assert_string_equal(name_at(&code, 350), "second");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_module_that_replaces_another_has_no_name_until_the_change_is_certain),
		cmocka_unit_test(programs_at_one_address_have_their_names_only_in_their_time),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
