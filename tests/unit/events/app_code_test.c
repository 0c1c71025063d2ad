#include <errno.h>

#include "events/deps_file.h"
#include "tests/unit/unit.h"

static const char deps[] =
	"\xef\xbb\xbf{\"targets\":{\"net10.0\":{},\"net10.0/linux-x64\":{"
	"\"Shop/1.0\":{\"runtime\":{\"Shop.dll\":{}},\"note\":[null,true,1.5]},"
	"\"Billing/1.0\":{\"runtime\":{\"Microsoft.Billing.dll\":{}}},"
	"\"Acme.Kit/2.0\":{\"runtime\":{\"lib/net8.0/Acme.Core.dll\":{}},\"runtimeTargets\":{"
	"\"runtimes/unix/Acme.Unix.dll\":{\"assetType\":\"runtime\"},\"runtimes/win/"
	"sni.dll\":{\"assetType\":\"native\"}}},"
	"\"runtimepack.App/10.0\":{\"runtime\":{\"System.Linq.dll\":{}}}}},"
	"\"libraries\":{\"Shop/1.0\":{\"type\":\"project\"},\"Billing/1.0\":{\"type\":\"project\"},"
	"\"Acme.Kit/2.0\":{\"type\":\"package\"},\"runtimepack.App/10.0\":{\"type\":\"runtimepack\"}}}";

static int parse(const char *text, struct app_code *code)
{
	return deps_file_parse(cursor_over(text, strlen(text)), code);
}

static void projects_are_the_app_whatever_their_names(void **state)
{
	(void)state;
	CLEANUP(app_code_free) struct app_code code = { 0 };
	assert_int_equal(parse(deps, &code), 0);
	assert_string_equal(buffer_string(&code.lists[APP_PACKAGES]), "Acme.Core/Acme.Unix/");
	assert_int_equal(app_code_role(&code, "/app/microsoft.billing.dll"), ASSEMBLY_APP);
	assert_int_equal(app_code_role(&code, "Acme.Core"), ASSEMBLY_LIBRARY);
	assert_int_equal(app_code_role(&code, "System.Linq"), ASSEMBLY_FRAMEWORK);
	assert_int_equal(app_code_role(&code, "Plugin"), ASSEMBLY_APP);
}

static void without_lists_the_name_decides(void **state)
{
	(void)state;
	const struct app_code none = { 0 };
	assert_int_equal(app_code_role(&none, "C:\\app\\Newtonsoft.Json.dll"), ASSEMBLY_LIBRARY);
	assert_int_equal(app_code_role(&none, "xunit.core"), ASSEMBLY_LIBRARY);
	assert_int_equal(app_code_role(&none, "vstest.console"), ASSEMBLY_LIBRARY);
	assert_int_equal(app_code_role(&none, "Systematic"), ASSEMBLY_APP);
	assert_int_equal(app_code_role(&none, "System"), ASSEMBLY_FRAMEWORK);
	assert_int_equal(app_code_role(&none, "[jit]"), ASSEMBLY_FRAMEWORK);
}

static void patterns_override_the_lists(void **state)
{
	(void)state;
	CLEANUP(app_code_free) struct app_code code = { 0 };
	assert_int_equal(parse(deps, &code), 0);
	app_code_add_all(&code, APP_PATTERNS, "acme.*/System.Linq.dll");
	assert_int_equal(app_code_role(&code, "Acme.Core"), ASSEMBLY_APP);
	assert_int_equal(app_code_role(&code, "System.Linq"), ASSEMBLY_APP);
	assert_int_equal(app_code_role(&code, "Shop"), ASSEMBLY_LIBRARY);
	assert_int_equal(app_code_role(&code, "System.Memory"), ASSEMBLY_FRAMEWORK);
}

static void damaged_and_huge_files_are_refused(void **state)
{
	(void)state;
	CLEANUP(app_code_free) struct app_code code = { 0 };
	assert_int_equal(deps_file_parse(cursor_over(deps, sizeof(deps) / 2), &code), -EBADMSG);
	assert_int_equal(parse("{\"targets\":[],\"libraries\":{}}", &code), -EBADMSG);
	CLEANUP(freep) char *nested = memset(xmalloc(DEPS_FILE_MAX_SIZE + 1), '[', DEPS_FILE_MAX_SIZE + 1);
	assert_int_equal(deps_file_parse(cursor_over(nested, DEPS_FILE_MAX_SIZE), &code), -EBADMSG);
	assert_int_equal(deps_file_parse(cursor_over(nested, DEPS_FILE_MAX_SIZE + 1), &code), -EFBIG);
	assert_int_equal(code.listed.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(projects_are_the_app_whatever_their_names),
		cmocka_unit_test(without_lists_the_name_decides),
		cmocka_unit_test(patterns_override_the_lists),
		cmocka_unit_test(damaged_and_huge_files_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
