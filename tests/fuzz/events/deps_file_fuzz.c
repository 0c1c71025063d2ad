#include "events/deps_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(app_code_free) struct app_code code = { 0 };
	if (deps_file_parse(cursor_over(data, size), &code) == 0) {
		app_code_add_all(&code, APP_PATTERNS, buffer_string(&code.lists[APP_PROJECTS]));
		app_code_role(&code, "Shop");
	}
	return 0;
}
