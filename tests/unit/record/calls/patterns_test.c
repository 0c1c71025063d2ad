#include "record/calls/patterns.h"

#include "tests/unit/unit.h"

static struct call_patterns patterns_of(const char *text)
{
	struct call_patterns patterns = { 0 };
	assert_int_equal(call_patterns_add(&patterns, text, &(struct error){ 0 }), 0);
	return patterns;
}

static bool matches_method(const char *pattern, const char *type, const char *name, const char *parameters)
{
	struct call_patterns patterns = patterns_of(pattern);
	CLEANUP(freep) char *written = xasprintf("%s.%s", type, name);
	CLEANUP(freep) char *text = xasprintf("%s%s", written, parameters);
	CLEANUP(csharp_name_free) struct csharp_name parsed = { 0 };
	assert_true(csharp_name_parse(&parsed, text, strlen(type)));
	return call_patterns_may_match(&patterns, type, name) &&
	       call_patterns_match_method(&patterns, "Shop", written, &parsed);
}

static bool matches_native(const char *pattern, const char *name)
{
	struct call_patterns patterns = patterns_of(pattern);
	return call_patterns_match_native(&patterns, "libz.so.1", name);
}

static void a_pattern_is_the_end_of_a_name_from_a_word_on(void **state)
{
	assert_true(matches_method("Cart.Add*", "Shop.Cart", "AddRange", "()"));
	assert_true(matches_method("Shop.Cart::Add", "Shop.Cart", "Add", "()"));
	assert_true(matches_method("Add", "Shop.Cart", "Add", "()"));
	assert_true(matches_method("Cart+Line.*", "Shop.Cart+Line", "Add", "()"));
	assert_false(matches_method("Cart.Add", "Shop.Cart", "AddRange", "()"));
	assert_false(matches_method("Cart.Add", "Shop.GoCart", "Add", "()"));
}

static void modules_and_parameters_choose_among_namesakes(void **state)
{
	assert_true(matches_method("Shop!Add(int, string[])", "Cart", "Add", "(int32,class System.String[])"));
	assert_true(matches_method("Add(int,*)", "Cart", "Add", "(int32,int64)"));
	assert_false(matches_method("Add(int)", "Cart", "Add", "(int64)"));
	assert_false(matches_method("Other!Add", "Cart", "Add", "()"));
}

static void generated_names_match_as_in_the_source(void **state)
{
	assert_true(matches_method("Store.Get", "Shop.Store`1[System.Int32]", "Get", "()"));
	assert_true(matches_method("Store<int>.Get", "Shop.Store`1[System.Int32]", "Get", "()"));
	assert_false(matches_method("Store<long>.Get", "Shop.Store`1[System.Int32]", "Get", "()"));
	assert_true(matches_method("Cart.get_Total", "Cart", "get_Total", "()"));
	assert_true(matches_method("Cart.Total.get", "Cart", "get_Total", "()"));
	assert_true(matches_method("Cart constructor", "Cart", ".ctor", "()"));
	assert_true(matches_method("Cart.Add lambda", "Cart+<>c", "<Add>b__1_0", "()"));
	assert_false(matches_method("Cart.Add*", "Cart+<>c", "<Add>b__1_0", "()"));
}

static void native_names_match_without_their_parameters(void **state)
{
	assert_true(matches_native("libz!deflate", "deflate"));
	assert_true(matches_native("Cart::add", "shop::Cart::add(int)"));
	assert_true(matches_native("Cart.add", "shop::Cart<std::string>::add(int)"));
	assert_false(matches_native("deflate*", "deflate@plt"));
	assert_false(matches_native("deflate*", "deflate.cold"));
}

static void a_pattern_must_name_something(void **state)
{
	struct call_patterns patterns = { 0 };
	const char *const texts[] = { "", "*", "Shop!", "Shop!*(int)" };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(call_patterns_add(&patterns, texts[i], &(struct error){ 0 }), -EINVAL);
}

static void near_names_are_the_like_ones_or_else_the_types_others(void **state)
{
	struct call_patterns patterns = patterns_of("Shop.Cart.Ad*");
	struct near_names near = { 0 };
	near_names_offer(&near, patterns.items, "Cart", "Total");
	assert_string_equal(near.items[0].text, "Cart.Total");
	near_names_offer(&near, patterns.items, "Cart", "Add");
	near_names_offer(&near, patterns.items, "Warehouse", "Add");
	near_names_offer(&near, patterns.items, "Carts", "AddRange");
	near_names_offer(&near, patterns.items, "Carts", "AddRange");
	CLEANUP(buffer_free) struct buffer text = { 0 };
	near_names_put(&text, &near);
	assert_string_equal(buffer_string(&text), "Cart.Add or Carts.AddRange");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pattern_is_the_end_of_a_name_from_a_word_on),
		cmocka_unit_test(modules_and_parameters_choose_among_namesakes),
		cmocka_unit_test(generated_names_match_as_in_the_source),
		cmocka_unit_test(native_names_match_without_their_parameters),
		cmocka_unit_test(a_pattern_must_name_something),
		cmocka_unit_test(near_names_are_the_like_ones_or_else_the_types_others),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
