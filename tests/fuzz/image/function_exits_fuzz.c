// The input is a function's machine code.
#include "image/function_exits.h"

#include "base/macros.h"

#define BASE 0x1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct function_exits exits = function_exits_find(cursor_over(data, size), BASE);
	for (size_t i = 0; i < MIN(exits.count, MAX_KEPT_EXITS); i++)
		if (exits.addresses[i] - BASE >= size)
			abort();
	return 0;
}
