// Shares a total of memory out among the kernel's rings.
#pragma once
#include <stddef.h>

// If two kinds of ring are equally large, the one listed first shrinks first.
enum ring_use {
	RING_KERNEL_EVENTS,
	RING_USER_EVENTS,
	RING_IO,
	RING_NATIVE_BLOCKS,
	RING_CALLS,
	RING_WAITS,
	RING_SAMPLES,
	RING_PROCESSES,
	RING_USE_COUNT,
};

struct ring_budget {
	size_t fixed_size; // The total size of the rings that cannot shrink.
	struct ring_share {
		size_t count; // One for each CPU, or 0 if the recording has none.
		size_t size;  // The size of each ring.
	} shares[RING_USE_COUNT];
};

// Makes each size a power of two, and halves the largest until all rings fit. Returns their sum, which is above the
// total only if every ring has its minimum size.
size_t ring_budget_fit(struct ring_budget *budget, size_t total);
