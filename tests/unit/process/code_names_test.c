#include "process/code_names.h"

#include "tests/unit/unit.h"

// A line that was written between those two readings of a perf map.
static void list(struct code_names *names, uint64_t start, uint64_t end, const char *name, uint64_t from_ns,
		 uint64_t by_ns)
{
	struct symbol *symbol = symbol_create_alone((struct range){ start, end }, name, REGION_GENERATED);
	symbol->listed_ns = by_ns;
	assert_true(code_names_add_listed(names, symbol, from_ns));
}

static const char *name_at(struct code_names *names, uint64_t address, uint64_t time_ns)
{
	code_names_settle(names, time_ns);
	const struct symbol *symbol = ranges_find(&names->generated, address, address + 1);
	return symbol ? symbol->name : "";
}

static void a_reused_address_has_no_name_while_either_function_may_be_there(void **state)
{
	size_t bytes = 0;
	struct code_names names = { .total_bytes = &bytes };
	list(&names, 0x100, 0x200, "first", 0, 10);
	list(&names, 0x300, 0x400, "kept", 0, 10);
	assert_string_equal(name_at(&names, 0x110, 5), "first");

	list(&names, 0x100, 0x140, "second", 10, 20);
	list(&names, 0x180, 0x200, "in the rest", 10, 20);
	list(&names, 0x100, 0x120, "third", 10, 20);
	list(&names, 0x300, 0x400, "kept", 10, 20);
	list(&names, 0x500, 0x600, "new", 10, 20);
	assert_string_equal(name_at(&names, 0x110, 15), "");
	assert_string_equal(name_at(&names, 0x190, 15), "");
	assert_string_equal(name_at(&names, 0x310, 15), "kept");
	assert_string_equal(name_at(&names, 0x510, 15), "new");

	list(&names, 0x180, 0x200, "fourth", 20, 30);
	assert_string_equal(name_at(&names, 0x110, 25), "third");
	assert_string_equal(name_at(&names, 0x190, 25), "");
	assert_string_equal(name_at(&names, 0x190, 30), "fourth");
	code_names_free(&names);
	assert_int_equal(bytes, 0);
}

static void a_perf_maps_expression_has_the_module_of_the_reports(void **state)
{
	size_t bytes = 0;
	struct code_names names = { .total_bytes = &bytes };
	struct assembly *assembly =
		code_names_assembly_named(&names, "Anonymously Hosted DynamicMethods Assembly", NULL);
	struct symbol *symbol =
		symbol_create_method((struct range){ 0x100, 0x200 }, assembly, "dynamicClass", "lambda_method9", "");
	CLEANUP(freep) char *text = symbol_describe(symbol);
	assert_string_equal(text, "[dynamic]!compiled expression 9");
	symbol_unref(symbol);
	code_names_free(&names);
}

static void a_method_whose_module_was_never_told_is_not_called_dynamic(void **state)
{
	size_t bytes = 0;
	struct code_names names = { .total_bytes = &bytes };
	struct symbol *symbol = symbol_create_method((struct range){ 0x100, 0x200 }, code_names_assembly(&names, 7),
						     "Pricing", "Quote", "");
	CLEANUP(freep) char *text = symbol_describe(symbol);
	assert_string_equal(text, "[unknown assembly]!Pricing.Quote");
	symbol_unref(symbol);
	code_names_free(&names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reused_address_has_no_name_while_either_function_may_be_there),
		cmocka_unit_test(a_perf_maps_expression_has_the_module_of_the_reports),
		cmocka_unit_test(a_method_whose_module_was_never_told_is_not_called_dynamic),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
