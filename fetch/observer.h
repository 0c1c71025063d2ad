// What a search for debug files tells the user while it runs. No text holds a URL's secrets.
#pragma once
#include <stdint.h>

#include "base/alloc.h"

struct fetch_progress {
	const char *file, *server;
	uint64_t received, total; // In bytes; total is 0 if unknown.
};

struct fetch_observer {
	void (*progress)(void *context, const struct fetch_progress *progress); // Often, while a server is being asked.
	void (*idle)(void *context);						// The server is no longer being asked.
	void (*downloaded)(void *context, const struct fetch_progress *progress);
	void (*warn)(void *context, const char *sentence);
	void *context;
};

PRINTF(2, 3) static inline void fetch_warn(const struct fetch_observer *observer, const char *format, ...)
{
	CLEANUP(freep) char *sentence = FORMAT_ARGUMENTS(format);
	observer->warn(observer->context, sentence);
}
