#include "process/kernel_code.h"

#include <xxhash.h>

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

static void set_modules(struct kernel_code *code, const char *first, const char *second, uint64_t time_ns)
{
	struct kernel_module *modules = xcalloc(2, sizeof(*modules));
	modules[0].name_hash = modules[0].line_hash = XXH3_64bits(first, strlen(first));
	modules[1].name_hash = modules[1].line_hash = XXH3_64bits(second, strlen(second));
	kernel_code_set_modules(code, modules, 2, time_ns);
}

static void a_module_that_replaces_another_has_no_name_until_the_change_is_certain(void **state)
{
	CLEANUP(kernel_code_free) struct kernel_code code = { .checked_ns = 300, .has_names = true };
	code.functions.first = read_symbols(KERNEL "ffffffffc0000000 t xfs_read\t[xfs]\n");
	set_modules(&code, "xfs", "tun", 10);
	assert_string_equal(name_at(&code, 5), "xfs_read");
	set_modules(&code, "xfs", "veth", 100);
	assert_string_equal(name_at(&code, 99), "xfs_read");

	kernel_functions_renew_modules(&code.functions, read_symbols(KERNEL "ffffffffc0000000 t nfs_read\t[nfs]\n"));
	assert_string_equal(name_at(&code, 199), "?");
	set_modules(&code, "nfs", "veth", 200);
	assert_string_equal(name_at(&code, 199), "?");
	assert_string_equal(name_at(&code, 200), "nfs_read");

	code.job = 7;
	struct symtab_entry entry;
	assert_int_equal(kernel_code_find(&code, ADDRESS, 301, &entry), 7);
	assert_null(entry.name);
}

static void programs_at_one_address_have_their_names_only_in_their_time(void **state)
{
	CLEANUP(kernel_code_free)
	struct kernel_code code = { .checked_ns = 1000, .follows_programs = true, .has_names = true };
	code.functions.first = read_symbols(KERNEL);
	const struct range range = { ADDRESS - 16, ADDRESS + 16 };
	kernel_code_add_program(&code, range, "first", 100);
	kernel_code_end_program(&code, range, "first", 200);
	kernel_code_add_program(&code, range, "second", 300);
	assert_string_equal(name_at(&code, 50), "?");
	assert_string_equal(name_at(&code, 150), "first");
	assert_string_equal(name_at(&code, 250), "?");
	assert_string_equal(name_at(&code, 350), "second");
}

// Aliases may differ, so this compares addresses.
static void the_kernel_answers_as_kallsyms_lists(void **state)
{
	CLEANUP(kernel_functions_free) struct kernel_functions asked = { .lookup = bpf_symbols_create() };
	if (!asked.lookup)
		skip(); // It needs root.
	CLEANUP(kernel_functions_free) struct kernel_functions listed = { 0 };
	assert_int_equal(symtab_create_kernel("/proc/kallsyms", &listed.first, &(struct error){ 0 }), 0);
	size_t count = 0, same_count = 0;
	struct symtab_entry entry;
	for (size_t i = 0; symtab_get(listed.first, i, &entry); i += 17) {
		// Code for the boot has been freed.
		struct symtab_entry answer = kernel_functions_find(&asked, entry.start);
		if (strcmp(entry.module, KERNEL_MODULE) != 0 || !answer.name)
			continue;
		assert_int_equal(answer.start, entry.start);
		assert_string_equal(answer.module, KERNEL_MODULE);
		count++;
		same_count += strcmp(answer.name, entry.name) == 0;
		assert_int_equal(kernel_functions_find(&asked, answer.end - 1).start, entry.start);
	}
	assert_true(count > 500 && same_count > count * 9 / 10);
	assert_null(kernel_functions_find(&asked, 0x1000).name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_module_that_replaces_another_has_no_name_until_the_change_is_certain),
		cmocka_unit_test(programs_at_one_address_have_their_names_only_in_their_time),
		cmocka_unit_test(the_kernel_answers_as_kallsyms_lists),
	};
	return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
