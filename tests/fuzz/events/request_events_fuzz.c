#include <assert.h>

#include "events/activity_path.h"
#include "events/request_events.h"

#include "events/diagnostic_source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The input is a payload, an activity id, and also a path and its values with a line break between them.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct event_schema start = { PROVIDER_DIAGNOSTIC_SOURCE, "RecursiveActivity1Start", .id = 8 };
	CLEANUP(freep) struct event_description *description = event_describe(&start);
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct request_event event = request_event_read(description, cursor_over(data, size));
	if (event.step == REQUEST_STEP_START) {
		diagnostic_event_restate(&out, cursor_over(data, size), 1);
		assert(request_event_read(description, cursor_over(out.data, out.size)).key == event.key);
	}

	struct activity_path path = activity_path_of(size >= ACTIVITY_PATH_SIZE ? data : NULL);
	struct activity_path lineage[ACTIVITY_PATH_MAX_DEPTH];
	assert(activity_path_lineage(&path, lineage) <= ACTIVITY_PATH_MAX_DEPTH);

	CLEANUP(freep) char *text = xstrndup((const char *)data, MIN(size, 1024));
	char *values = text;
	strsep(&values, "\n");
	out.size = 0;
	route_template_put(&out, text, values ?: "");
	assert(*buffer_string(&out));
	return 0;
}
