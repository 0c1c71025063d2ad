// How a step that waits for something learns that the user has asked the recorder to stop.
#pragma once

// After this many requests, the user would rather lose the rest of the trace than wait for it.
#define INTERRUPTS_TO_GIVE_UP 2

// A zeroed struct never has any.
struct interrupts {
	unsigned (*count)(void *context); // The requests so far. It does not block. For the main thread.
	void *context;
};

static inline unsigned interrupts_count(const struct interrupts *interrupts)
{
	return interrupts->count ? interrupts->count(interrupts->context) : 0;
}
