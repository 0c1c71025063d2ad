// The input is a process's memory, which begins with a thread's stack. It is also tried as a contract descriptor.
#include "dotnet/lock_owner.h"

#include <stdlib.h>

#include "dotnet/managed_ids.h"

#define MEMORY 0x10000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	struct cursor memory = cursor_at(*(struct cursor *)context, address - MEMORY);
	const uint8_t *source = cursor_take(&memory, size, 1);
	return source && memcpy(bytes, source, size);
}

static pid_t translate(void *context, uint32_t owner_id)
{
	(void)context;
	return owner_id;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor memory = cursor_over(data, size);
	struct lock_owner owner = lock_owner_in_stack(memory, 1, read_memory, translate, &memory);
	(void)thread_list_layout_parse(memory, &(struct thread_list_layout){ 0 });
	if (owner.lock_id && (owner.tid <= 1 || owner.lock_id - MEMORY >= size))
		abort();
	return 0;
}
