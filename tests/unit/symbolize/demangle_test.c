#include "symbolize/demangle.h"

#include "base/buffer.h"
#include "tests/unit/unit.h"

static void assert_demangled(const char *name, const char *expected)
{
	CLEANUP(freep) char *text = demangle(name);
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
		cmocka_unit_test(other_names_stay),
		cmocka_unit_test(names_that_explode_stay),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
