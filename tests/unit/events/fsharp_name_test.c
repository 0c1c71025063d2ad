#include "events/csharp_name.h"
#include "tests/unit/unit.h"

// Expects "name #number".
static void assert_named(const char *text, const char *expected, bool is_state_machine)
{
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	assert_true(csharp_name_parse(&name, text, 0));
	CLEANUP(freep) char *actual = xasprintf("%s #%s", buffer_string(&name.brief), buffer_string(&name.number));
	assert_string_equal(actual, expected);
	assert_int_equal(name.is_state_machine, is_state_machine);
}

static void generated_classes_are_named_after_their_binding(void **state)
{
	assert_named("Shop.Basket+mapped@14.Invoke(int32)", "Basket.mapped lambda #14", false);
	assert_named("Shop.Basket+add@29-3[System.Int32].Invoke(!0)", "Basket.add lambda #29-3", false);
	assert_named("Shop.Basket+inTask@23.MoveNext()", "Basket.inTask #23", true);
	assert_named("Shop.Basket+lines@21.GenerateNext(class System.Collections.Generic.IEnumerable`1<int64>&)",
		     "Basket.lines #21", true);
}

static void operators_are_shown_by_their_signs(void **state)
{
	assert_named("Shop.Basket.op_BarGreaterGreater(int32)", "Basket.operator |>> #", false);
	assert_named("Shop.Basket.op_PlusMore(int32)", "Basket.op_PlusMore #", false);
}

static void other_names_stay(void **state)
{
	assert_named("Shop.Basket.loop@18(int32)", "Basket.loop@18 #", false);
	assert_named("Shop.Basket+map@126.Dispose()", "Basket.map@126.Dispose #", false);
	assert_named("Shop.Basket+Handler.Invoke()", "Basket.Handler.Invoke #", false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generated_classes_are_named_after_their_binding),
		cmocka_unit_test(operators_are_shown_by_their_signs),
		cmocka_unit_test(other_names_stay),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
