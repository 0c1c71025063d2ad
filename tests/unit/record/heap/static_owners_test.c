#include "record/heap/static_owners.h"

#include "tests/unit/unit.h"

// Each letter of `listed` is a field, whose object has that type. Expects a digit for each owner, or "?".
static void assert_owners(const char *listed, const char *type_name, const char *expected)
{
	static const char *const declared[][3] = {
		{ "1", "a", "" },
		{ "2", "x", "List`1 Order " },
		{ "3", "x", "List`1 OrderLine " },
		{ "4", "b", "" },
		{ "5", "x", "IList`1 Order " },
		{ "6", "c", "" },
		{ "7", "d", "" },
		{ "8", "z", "" },
	};
	CLEANUP(static_owners_free) struct static_owners owners = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(declared); i++)
		static_owners_declare(&owners, declared[i][0], declared[i][1], declared[i][2]);
	static_owners_name_type(&owners, 1, type_name);
	for (const char *name = listed; *name; name++)
		static_owners_list(&owners, 0, (char[]){ *name, 0 }, 1);
	static_owners_match(&owners);
	CLEANUP(buffer_free) struct buffer actual = { 0 };
	for (size_t i = 0; i < owners.listed_count; i++)
		buffer_text(&actual, owners.listed[i].owner ?: "?");
	assert_string_equal(buffer_string(&actual), expected);
}

static void the_order_tells_namesakes_apart_or_leaves_them_open(void **state)
{
	assert_owners("axxbxc", "Other", "123456");
	assert_owners("abx", "Other", "145");
	assert_owners("xxx", "Other", "235");
	assert_owners("axb", "Other", "1?4");
}

static void the_objects_type_settles_what_the_order_does_not(void **state)
{
	assert_owners("axb", "System.Collections.Generic.List`1[Shop.Order]", "124");
	assert_owners("axb", "System.Collections.Generic.List`1[Shop.OrderLine]", "134");
	assert_owners("axb", "System.Collections.Generic.LinkedList`1[Shop.Order]", "1?4");
}

static void fields_of_an_unread_assembly_get_no_owner_and_take_none(void **state)
{
	assert_owners("aqzbxcd", "Other", "1??4567");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_order_tells_namesakes_apart_or_leaves_them_open),
		cmocka_unit_test(the_objects_type_settles_what_the_order_does_not),
		cmocka_unit_test(fields_of_an_unread_assembly_get_no_owner_and_take_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
