#include "events/method_events.h"

#include <errno.h>

#include "base/text.h"
#include "tests/unit/unit.h"

#define JITTED 0x8
#define READY_TO_RUN 0

static int parse_method(uint32_t flags, size_t cut, struct buffer *text, struct dotnet_method *ret)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	buffer_u64(&payload, 1);
	buffer_u64(&payload, 2);
	buffer_u64(&payload, 0x7000);
	buffer_u32(&payload, 0x40);
	buffer_u32(&payload, 0x06000001);
	buffer_u32(&payload, flags);
	text_to_utf16z(&payload, "App.Größe");
	text_to_utf16z(&payload, "Main");
	text_to_utf16z(&payload, "void  ()");
	return method_event_parse(cursor_over(payload.data, payload.size - cut), text, ret);
}

static void jitted_method_gives_its_range_and_names(void **state)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct dotnet_method method;
	assert_int_equal(parse_method(JITTED, 0, &text, &method), 0);
	assert_true(dotnet_method_is_jitted(&method));
	assert_int_equal(method.module_id, 2);
	assert_int_equal(method.start, 0x7000);
	assert_int_equal(method.size, 0x40);
	assert_string_equal(method.type, "App.Größe");
	assert_string_equal(method.name, "Main");
	assert_string_equal(method.signature, "void  ()");
}

static void a_precompiled_method_is_not_jitted_and_a_cut_one_is_refused(void **state)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct dotnet_method method;
	assert_int_equal(parse_method(READY_TO_RUN, 0, &text, &method), 0);
	assert_false(dotnet_method_is_jitted(&method));
	assert_int_equal(parse_method(JITTED, 1, &text, &method), -EBADMSG);
}

static void module_gives_its_path_and_pdb(void **state)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	buffer_u64(&payload, 2);
	buffer_text(&payload, "assemblyflagnone");
	text_to_utf16z(&payload, "/app/App.dll");
	text_to_utf16z(&payload, "");
	buffer_u16(&payload, 0);
	buffer_text(&payload, "0123456789abcdef");
	buffer_u32(&payload, 3);
	text_to_utf16z(&payload, "App.pdb");

	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct dotnet_module module;
	assert_int_equal(module_event_parse(cursor_over(payload.data, payload.size), &text, &module), 0);
	assert_string_equal(module.path, "/app/App.dll");
	assert_memory_equal(module.pdb_signature, "0123456789abcdef", GUID_SIZE);
	assert_int_equal(module.pdb_age, 3);
	assert_string_equal(module.pdb_path, "App.pdb");

	assert_int_equal(module_event_parse(cursor_over(payload.data, payload.size - 1), &text, &module), 0);
	assert_string_equal(module.path, "/app/App.dll");
	assert_string_equal(module.pdb_path, "");
	assert_int_equal(module.pdb_age, 0);
	assert_int_equal(module_event_parse(cursor_over(payload.data, 30), &text, &module), -EBADMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jitted_method_gives_its_range_and_names),
		cmocka_unit_test(a_precompiled_method_is_not_jitted_and_a_cut_one_is_refused),
		cmocka_unit_test(module_gives_its_path_and_pdb),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
