// Turns the text of --perf-events into events of a catalog. docs/kernel-events.md has the grammar.
#pragma once
#include "record/tracepoints/catalog.h"

#define DEFAULT_STACK_WINDOW 8192 // With half of it, most stacks of a .NET app were approximate.
#define MAX_STACK_WINDOW 32768

struct selected_event {
	const struct catalog_entry *entry; // Borrowed.
	char *filter;			   // In the kernel's language, or NULL.
	uint64_t period;
	uint32_t stack_window; // In bytes. 0 for no stack.
	size_t item;	       // Which item of the list chose it first.
	bool from_wildcard;    // A wildcard chose it, so the recording can do without it.
};

// No event occurs twice, and the events are in the order of the list's items. A zeroed struct is an empty selection.
struct event_selection {
	struct selected_event *items;
	size_t count, capacity;
};

// Fails with ERROR_INPUT, and suggests the nearest names, if the text is malformed or names no event.
MUST_CHECK int selection_parse(struct event_selection *selection, const char *text,
			       const struct kernel_event_catalog *catalog, struct error *err);
void selection_free(struct event_selection *selection);

// Whether a name or a wildcard, with or without a system, stands for the entry.
bool selection_matches(const char *pattern, const struct catalog_entry *entry);
// Fills in err for a pattern that matches no event, with the nearest names. Returns a negative errno.
int selection_explain_unknown(const char *pattern, const struct kernel_event_catalog *catalog, struct error *err);
