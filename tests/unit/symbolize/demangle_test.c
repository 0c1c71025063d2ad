#include "symbolize/demangle.h"

#include "base/buffer.h"
#include "symbolize/demangle_batch.h"
#include "tests/unit/unit.h"

static void assert_demangled(const char *name, const char *expected)
{
	CLEANUP(freep) char **results = demangle_is_hard(name) ? demangle_batch(&name, 1) : NULL;
	CLEANUP(freep) char *text = results && *results ? *results : demangle(name);
	assert_string_equal(text, expected);
}

static void cpp_names_keep_their_parameters(void **state)
{
	assert_demangled("_ZN4shop4Cart3addEPKci", "shop::Cart::add(char const*, int)");
	assert_demangled("_Znwm@plt", "operator new(unsigned long)@plt");
}

static void rust_names_lose_their_hash(void **state)
{
	assert_demangled("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
	assert_demangled("_RNvNtCs1234_4shop4cart3add", "shop::cart::add");
	assert_demangled("_RNvC03add", "::add");
}

static void clones_and_d_are_demangled(void **state)
{
	assert_demangled("_Z3addi.isra.0.cold", "add(int) [clone .isra.0] [clone .cold]");
	assert_demangled("_D4shop4cart3addFiZv", "shop.cart.add(int)");
	assert_demangled("_DYNAMIC", "_DYNAMIC");
	assert_demangled("_RNvCsFGabcde_4shop3add", "shop::add"); // The crate's hash looks like a count of lifetimes.
}

static void long_names_with_packs_are_demangled(void **state)
{
	CLEANUP(buffer_free) struct buffer name = { 0 };
	CLEANUP(buffer_free) struct buffer expected = { 0 };
	buffer_text(&name, "_Z1fIJiEEvDpT_");
	buffer_text(&expected, "void f<int>(int");
	for (int i = 0; i < 600; i++) {
		buffer_text(&name, "S_");
		buffer_text(&expected, ", f");
	}
	buffer_text(&expected, ")");
	assert_demangled(buffer_string(&name), buffer_string(&expected));
}

static void a_name_that_hangs_costs_no_other_its_result(void **state)
{
	const char *names[] = { "_Dmain", "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f", "_D1a1bFZv" };
	CLEANUP(freep) char **results = demangle_batch(names, ARRAY_SIZE(names));
	assert_string_equal(results[0], "D main");
	assert_null(results[1]);
	assert_string_equal(results[2], "a.b()");
	free(results[0]);
	free(results[2]);
}

static void other_names_stay(void **state)
{
	assert_demangled("", "");
	assert_demangled("main", "main");
	assert_demangled("_ZN4shop", "_ZN4shop");
}

// Each level is a function type that takes the level below twice.
static void assert_doubling_name_stays(const char *prefix)
{
	const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	CLEANUP(buffer_free) struct buffer name = { 0 };
	buffer_text(&name, prefix);
	for (size_t i = 0; i < strlen(digits); i++)
		buffer_text(&name, "Fv");
	buffer_text(&name, "PPi");
	for (size_t i = 0; i < strlen(digits); i++)
		buffer_printf(&name, "S%c_E", digits[i]);
	const char *text = buffer_string(&name);
	assert_demangled(text, text);
}

static void names_that_explode_stay(void **state)
{
	assert_doubling_name_stays("_Z1f");
	assert_doubling_name_stays("_Z1fDp");
	assert_demangled("_RNvMC1aFGzzzzzzzzzz_Eu1f", "_RNvMC1aFGzzzzzzzzzz_Eu1f");
	assert_demangled("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f", "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpp_names_keep_their_parameters),
		cmocka_unit_test(rust_names_lose_their_hash),
		cmocka_unit_test(clones_and_d_are_demangled),
		cmocka_unit_test(long_names_with_packs_are_demangled),
		cmocka_unit_test(a_name_that_hangs_costs_no_other_its_result),
		cmocka_unit_test(other_names_stay),
		cmocka_unit_test(names_that_explode_stay),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
