#include "events/request_events.h"

#include "events/activity_path.h"
#include "tests/unit/unit.h"

static void a_template_has_the_names_of_the_values(void **state)
{
	(void)state;
	static const char *const cases[][3] = {
		{ "/orders/42", "[id, 42]", "/orders/{id}" },
		{ "/orders/42/", "[id, 42]", "/orders/{id}" },
		{ "/", "", "/" },
		{ "", "[controller, Home],[action, Index]", "/" },
		{ "/v1/1/1", "[a, 1],[b, 1]", "/v1/{a}/{b}" },
		{ "/orders/orders", "[name, orders]", "/orders/{name}" },
		{ "/api/Things/7", "[action, Get],[controller, Things],[id, 7]", "/api/Things/{id}" },
		{ "/Shop/Cart", "[page, /Shop/Cart]", "/Shop/Cart" },
		{ "/list/3", "[page, 3]", "/list/{page}" },
		{ "/list", "[size, 20]", "/list" },
		{ "/files/a/b/c.txt", "[path, a/b/c.txt]", "/files/{path}" },
		{ "/files/report.pdf", "[ext, pdf],[name, report]", "/files/{name}.{ext}" },
		{ "/find/a, b", "[text, a, b]", "/find/{text}" },
		{ "/orders/42;*", "[id, 42;*", "/orders/{id}" },
		{ "/a", "[long, more than the path]", "/a" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(buffer_free) struct buffer out = { 0 };
		route_template_put(&out, cases[i][0], cases[i][1]);
		assert_string_equal(buffer_string(&out), cases[i][2]);
	}
}

static void assert_lineage(const struct activity_path *expected, size_t count)
{
	struct activity_path lineage[ACTIVITY_PATH_MAX_DEPTH];
	assert_int_equal(activity_path_lineage(&expected[count - 1], lineage), count);
	assert_memory_equal(lineage, expected, count * sizeof(*expected));
}

#define ASSERT_LINEAGE(...) \
	assert_lineage((struct activity_path[]){ __VA_ARGS__ }, ARRAY_SIZE(((struct activity_path[]){ __VA_ARGS__ })))

static void a_path_begins_with_its_ancestors(void **state)
{
	(void)state;
	ASSERT_LINEAGE({ { 0x15 } });
	ASSERT_LINEAGE({ { 0x15 } }, { { 0x15, 0x20 } }, { { 0x15, 0x23 } });
	// 1/67 does not lie within 1/64, nor 1/256 within anything.
	ASSERT_LINEAGE({ { 0x1c, 0x43 } }, { { 0x1c, 0x43, 0x10 } });
	ASSERT_LINEAGE({ { 0x1d, 0x00, 0x01 } }, { { 0x1d, 0x00, 0x01, 0x20 } });
	// 1/4/2000/1, with the zero byte of .NET 8 and without.
	ASSERT_LINEAGE({ { 0x14 } }, { { 0x14, 0xc7, 0xd0 } }, { { 0x14, 0xc7, 0xd0, 0x00, 0x10 } });
	ASSERT_LINEAGE({ { 0x14 } }, { { 0x14, 0xc7, 0xd0 } }, { { 0x14, 0xc7, 0xd0, 0x10 } });
	ASSERT_LINEAGE({ { 0x14 } }, { { 0x14, 0xbc, 0x21 } });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_template_has_the_names_of_the_values),
		cmocka_unit_test(a_path_begins_with_its_ancestors),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
