#include <assert.h>

#include "base/alloc.h"
#include "symbolize/aot_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The first byte says how much of the symbol is the entry assembly's name.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	struct cursor symbol = cursor_over(data + 1, size - 1), assembly = aot_name_entry_assembly(symbol);
	if (!assembly.left)
		assembly = cursor_over(symbol.pos, MIN(data[0], symbol.left));
	CLEANUP(buffer_free) struct buffer name = { 0 };
	if (aot_name_demangle(symbol, assembly, &name)) {
		assert(name.size < 8 * size + 64);
		aot_name_split(buffer_string(&name), &assembly);
	}
	return 0;
}
