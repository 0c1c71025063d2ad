// The input chooses the fields of a format, as a program that registers user_events could. The rest is a record.
// The kernel writes the text around the fields, so that part is always well formed.
#include <assert.h>

#include "nettrace-reader/payload.h"
#include "record/tracepoints/layout.h"

#define MAX_FIELDS 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void put_field(struct buffer *format, struct cursor *c)
{
	static const char *const declarations[] = {
		"int a",
		"u8 b",
		"char c[16]",
		"u64 d[3]",
		"u32 e[]",
		"char f[]",
		"struct pair g",
		"const char * h",
		"u16 i[0]",
		"__data_loc char[] j",
		"__rel_loc char[] k",
		"__data_loc u64[] l",
		"__rel_loc u8[] m",
		"__data_loc cpumask_t n",
	};
	const char *declaration = declarations[cursor_u8(c) % ARRAY_SIZE(declarations)];
	unsigned offset = cursor_u8(c), size = cursor_u8(c), is_signed = cursor_u8(c) & 1;
	buffer_printf(format, "\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%u;\n", declaration, offset, size, is_signed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor c = cursor_over(data, size);
	CLEANUP(buffer_free) struct buffer format = { 0 };
	buffer_text(&format, "name: x\nID: 1\nformat:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n");
	for (unsigned count = cursor_u8(&c) % MAX_FIELDS; count; count--)
		put_field(&format, &c);
	buffer_text(&format, "\nprint fmt: \"\"\n");

	CLEANUP(layout_destroyp) struct tracepoint_layout *layout = NULL;
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	struct error err;
	if (layout_create("a:x", buffer_string(&format), &layout, &err) < 0)
		return 0;
	layout_convert(layout, cursor_over(c.pos, c.left), &payload);
	assert(payload_walk(layout_schema(layout), payload.data, payload.size, NULL, NULL) == 0);
	return 0;
}
