// Lines for the user from any thread, which the main thread takes when it can print. While it cannot, the oldest go.
#pragma once
#include <pthread.h>
#include <stddef.h>

#include "base/buffer.h"

#define MAX_NOTICES 256

// A zeroed struct is empty.
struct notices {
	pthread_mutex_t lock;
	char *lines[MAX_NOTICES];
	size_t first;
	_Atomic size_t count;
};

PRINTF(2, 3) void notices_add(struct notices *notices, const char *format, ...);
// Adds each line of a program's output, behind the prefix.
void notices_add_output(struct notices *notices, const char *prefix, struct buffer *output);
// The oldest, for the caller to free; or NULL.
char *notices_take(struct notices *notices);
void notices_free(struct notices *notices);
