#include "symbolize/perf_map.h"

#include "base/macros.h"
#include "tests/unit/unit.h"

static void malformed_lines_are_passed_over_and_a_part_is_kept(void **state)
{
	const char text[] = "0x7f00 1d a b\n\nxyz\n10 0 empty\nffffffffffffffff 2 wraps\n10000000000000001 1 long\n"
			    "10 5\nA0 0x10 second\r\n20 5 unfini";
	struct cursor c = cursor_over(text, strlen(text));
	struct perf_map_line line;
	assert_true(perf_map_next(&c, &line));
	assert_int_equal(line.start, 0x7f00);
	assert_int_equal(line.size, 0x1d);
	assert_int_equal(line.name_length, 3);
	assert_memory_equal(line.name, "a b", 3);
	assert_true(perf_map_next(&c, &line));
	assert_int_equal(line.start, 0xa0);
	assert_int_equal(line.name_length, strlen("second"));
	assert_false(perf_map_next(&c, &line));
	assert_string_equal((const char *)c.pos, "20 5 unfini");
}

static void endless_line_is_dropped(void **state)
{
	static const char text[PERF_MAP_MAX_LINE + 1];
	struct cursor c = cursor_over(text, sizeof(text));
	struct perf_map_line line;
	assert_false(perf_map_next(&c, &line));
	assert_int_equal(c.left, 0);
}

static void assert_split(const char *text, const char *assembly, const char *type, const char *name,
			 const char *signature)
{
	CLEANUP(method_name_free) struct method_name method = { 0 };
	assert_true(perf_map_split_method(text, &method));
	assert_string_equal(method.assembly, assembly);
	assert_string_equal(method.type, type);
	assert_string_equal(method.name, name);
	assert_string_equal(method.signature, signature);
}

static void methods_split_as_in_the_runtimes_events(void **state)
{
	assert_split("void [App] P::Main(string[])[QuickJitted]", "App", "P", "Main", "void  (class System.String[])");
	assert_split("native uint [App] P::F(char&,valuetype [Lib]A.List`1/Enumerator<uint8>)", "App", "P", "F",
		     "unsigned int  (wchar&,value class Enumerator<unsigned int8>)");
	assert_split("instance class [Lib]A.B[] [App] N.List`1+E[System.__Canon]::.ctor(!0)", "App",
		     "N.List`1+E[System.__Canon]", ".ctor", "instance class A.B[]  (!0)");
	assert_split("void modreq([Lib]Init) [App] P::Run(method void *(int32))[Optimized]", "App", "P", "Run",
		     "void modreq(Init)  (method void *(int32))");
}

static void stubs_and_foreign_names_do_not_split(void **state)
{
	struct method_name method;
	assert_false(perf_map_split_method("stub Link<UnboxingStub>", &method));
	assert_false(perf_map_split_method("stub<3> Prestub<void [App] P::Main()>", &method));
	assert_false(perf_map_split_method("JS:*hot /app/hot.js:1:13", &method));
	assert_false(perf_map_split_method("py::main:/app/main.py", &method));
}

static void stubs_get_the_descriptions_of_their_shapes(void **state)
{
	assert_string_equal(perf_map_describe_stub("stub ReportStubBlock<VSD_ResolveStub>"),
			    "[interface dispatch stub]");
	assert_string_equal(perf_map_describe_stub("stub ReportStubBlock<VSD_VTableStub>"), "[virtual call stub]");
	assert_null(perf_map_describe_stub("void [App] P::Link<UnboxingStub>()"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(malformed_lines_are_passed_over_and_a_part_is_kept),
		cmocka_unit_test(endless_line_is_dropped),
		cmocka_unit_test(methods_split_as_in_the_runtimes_events),
		cmocka_unit_test(stubs_and_foreign_names_do_not_split),
		cmocka_unit_test(stubs_get_the_descriptions_of_their_shapes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
