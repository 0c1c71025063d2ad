// The input is the text of --perf-events.
#include <assert.h>

#include "record/tracepoints/selection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	CLEANUP(catalog_free) struct kernel_event_catalog catalog = { 0 };
	CLEANUP(selection_free) struct event_selection selection = { 0 };
	struct error err;
	catalog_parse(&catalog, "a:b\na:c\nsched:sched_switch\n");
	if (selection_parse(&selection, text, &catalog, &err) < 0) {
		assert(err.kind == ERROR_INPUT && *err.cause && *err.remedy);
		return 0;
	}
	assert(selection.count > 0 && selection.count <= catalog.count);
	for (size_t i = 0; i < selection.count; i++)
		assert(selection.items[i].period > 0 && selection.items[i].stack_window <= MAX_STACK_WINDOW);
	return 0;
}
