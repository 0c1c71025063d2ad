// Sentences for the summary: what a recording left out, why, and how to get it. A zeroed struct is an empty list.
#pragma once
#include "base/error.h"

struct notes {
	char **items;
	size_t count;
	size_t capacity;
	size_t skip_count;
};

// A repeated sentence is kept once, and the list is bounded.
PRINTF(2, 3) void notes_add(struct notes *notes, const char *format, ...);
// For something of one file or process that was skipped. Only the first few of these are kept.
PRINTF(2, 3) void notes_add_skip(struct notes *notes, const char *format, ...);
// "CONSEQUENCE: cause. Remedy."
void notes_add_error(struct notes *notes, const char *consequence, const struct error *err);
void notes_free(struct notes *notes);
