// The input is an assembly.
#include "symbolize/il_awaits.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pe_file pe;
	if (!pe_file_open_bytes(cursor_over(data, size), 0, &pe))
		return 0;
	CLEANUP(il_awaits_free) struct il_awaits awaits = { 0 };
	il_awaits_read(&awaits, &pe);
	for (size_t i = 0; i < awaits.count; i++) {
		size_t count;
		const struct il_await *first = il_awaits_find(&awaits, awaits.items[i].token, &count);
		if (first > awaits.items + i || first + count <= awaits.items + i ||
		    strlen(il_await_callee(&awaits, first)) >= awaits.names.size)
			abort();
	}
	return 0;
}
