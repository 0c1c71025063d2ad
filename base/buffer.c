#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_printf(struct buffer *b, const char *format, ...)
{
	for (size_t wanted = 128;;) {
		char *end = (char *)buffer_reserve(b, wanted);
		va_list arguments;
		va_start(arguments, format);
		int length = vsnprintf(end, wanted, format, arguments);
		va_end(arguments);
		if (length < 0)
			return;
		if ((size_t)length < wanted) {
			b->size += length;
			return;
		}
		wanted = (size_t)length + 1;
	}
}

void buffer_consume(struct buffer *b, size_t size)
{
	b->size -= size;
	if (size && b->size)
		memmove(b->data, b->data + size, b->size);
}
