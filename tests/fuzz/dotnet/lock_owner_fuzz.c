// The input is a process's memory, which begins with a thread's stack.
#include "dotnet/lock_owner.h"

#include <stdlib.h>

#define MEMORY 0x10000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	struct cursor memory = cursor_at(*(struct cursor *)context, address - MEMORY);
	const uint8_t *source = cursor_take(&memory, size, 1);
	return source && memcpy(bytes, source, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor memory = cursor_over(data, size);
	struct lock_owner owner = lock_owner_in_stack(memory, 1, read_memory, &memory);
	if (owner.lock_id && (owner.tid <= 1 || owner.lock_id - MEMORY >= size))
		abort();
	return 0;
}
