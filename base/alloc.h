// Allocation that does not fail: it aborts instead, and the trace on disk is valid at every moment.
// So bound every size that comes from input before it gets here.
#pragma once
#include <stdarg.h>
#include <stddef.h>

#include "base/macros.h"

#define RETURNS_NEW __attribute__((returns_nonnull, warn_unused_result))

RETURNS_NEW void *xmalloc(size_t size);
RETURNS_NEW void *xcalloc(size_t count, size_t item_size);
// Zeroed, and starting on a cache line.
RETURNS_NEW void *xcalloc_aligned(size_t size);
RETURNS_NEW void *xreallocarray(void *items, size_t count, size_t item_size);
RETURNS_NEW void *xmemdup(const void *bytes, size_t size);
RETURNS_NEW char *xstrdup(const char *text);
RETURNS_NEW char *xstrndup(const char *text, size_t max_length);
RETURNS_NEW PRINTF(1, 2) char *xasprintf(const char *format, ...);

RETURNS_NEW PRINTF(1, 0) char *xvasprintf(const char *format, va_list arguments);

// In a function that takes a format and then "...": the new string that they make.
#define FORMAT_ARGUMENTS(format)                              \
	({                                                    \
		va_list arguments_;                           \
		va_start(arguments_, format);                 \
		char *text_ = xvasprintf(format, arguments_); \
		va_end(arguments_);                           \
		text_;                                        \
	})

// Returns items, moved if need be, with room for at least `wanted` of them. Updates *capacity.
RETURNS_NEW void *array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

// Adds a slot to a growing array and yields its address: *ARRAY_PUSH(s->items, s->count, s->capacity) = item;
#define ARRAY_PUSH(items, count, capacity) \
	((items) = array_reserve((items), &(capacity), (count) + 1, sizeof(*(items))), &(items)[(count)++])

// Like array_reserve, and the new room is zeroed.
RETURNS_NEW void *array_reserve_zeroed(void *items, size_t *capacity, size_t wanted, size_t item_size);

// Yields the address of an item in an array that grows with zeros to hold it.
#define ARRAY_SLOT(items, capacity, index)                                                                        \
	((index) < (capacity)                                                                                     \
		 ? (items)                                                                                        \
		 : ((items) = array_reserve_zeroed((items), &(capacity), (size_t)(index) + 1, sizeof(*(items)))), \
	 &(items)[index])
