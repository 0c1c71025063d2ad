// A NativeLines row. What is read of it can be written again, and fits a row.
#include "events/native_lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct native_lines_cursor input = native_lines_over(cursor_over(data, size));
	struct native_lines_row row = { 0 };
	size_t count = 0;
	struct native_address address;
	for (bool is_full = false; !is_full && native_lines_next(&input, &address); count++)
		is_full = native_lines_add(&row, &address);
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	native_lines_put(&payload, "abcd", &row);
	struct native_lines_cursor output = native_lines_over(cursor_over(payload.data, payload.size));
	while (native_lines_next(&output, &address))
		count--;
	if (count || payload.size > UINT16_MAX)
		abort();
	return 0;
}
