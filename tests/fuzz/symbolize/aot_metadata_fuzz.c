#include <assert.h>

#include "base/buffer.h"
#include "symbolize/aot_metadata.h"
#include "symbolize/aot_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_name(void *context, uint64_t vaddr, struct cursor name)
{
	(void)context, (void)vaddr;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	buffer_put(&text, name.pos, name.left);
	struct cursor assembly;
	assert(strlen(buffer_string(&text)) == name.left && aot_name_split(buffer_string(&text), &assembly));
}

// Two bytes of version, then each table after its size. Each is copied, so that a read past it is noticed.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor c = cursor_over(data, size);
	struct aot_tables tables = { .major_version = cursor_u8(&c) };
	tables.minor_version = cursor_u8(&c);
	void *copies[AOT_TABLE_COUNT];
	for (size_t i = 0; i < AOT_TABLE_COUNT; i++) {
		struct cursor table = cursor_split(&c, cursor_u16(&c));
		copies[i] = memcpy(xmalloc(table.left ?: 1), table.pos, table.left);
		tables.bytes[i] = cursor_over(copies[i], table.left);
	}
	aot_metadata_list_methods(&tables, check_name, NULL);
	for (size_t i = 0; i < AOT_TABLE_COUNT; i++)
		free(copies[i]);
	return 0;
}
