#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t item_size)
{
	return checked(calloc(count ? count : 1, item_size));
}

void *xcalloc_aligned(size_t size)
{
	return memset(checked(aligned_alloc(CACHE_LINE_SIZE, ALIGN_UP(size, CACHE_LINE_SIZE))), 0, size);
}

void *xreallocarray(void *items, size_t count, size_t item_size)
{
	return checked(reallocarray(items, count ? count : 1, item_size));
}

void *xmemdup(const void *bytes, size_t size)
{
	return size ? memcpy(xmalloc(size), bytes, size) : xmalloc(0);
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t max_length)
{
	return checked(strndup(text, max_length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		abort();
	return text;
}

char *xasprintf(const char *format, ...)
{
	return FORMAT_ARGUMENTS(format);
}

void *array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
	return xreallocarray(items, *capacity, item_size);
}

void *array_reserve_zeroed(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t known = *capacity;
	char *grown = array_reserve(items, capacity, wanted, item_size);
	memset(grown + known * item_size, 0, (*capacity - known) * item_size);
	return grown;
}
