// The input is a process's memory, repeated at every address.
#include "dotnet/method_entry.h"

#include "base/cursor.h"

#define ADDRESS 0x10000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct cursor *memory = context;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = memory->pos[(address + i) % memory->left];
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	struct cursor input = cursor_over(data, size);
	struct runtime_memory memory = { read_memory, &input, 8 + size % 2 };
	struct method_entry entry;
	uint64_t ids[4];
	method_entry_read(&memory, ADDRESS, &entry);
	method_id_find(&memory, method_table_find(&memory, ADDRESS, data[0]), 1);
	if (method_inliners_find(&memory, ADDRESS, ADDRESS, ids, ARRAY_SIZE(ids)) > ARRAY_SIZE(ids))
		abort();
	return 0;
}
