// The input is a span's payload, its tags, and a name to look for.
#include "events/span_events.h"

#include "events/activity_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct event_schema schema = { PROVIDER_DIAGNOSTIC_SOURCE, "ActivityStart", .id = 1 };
	CLEANUP(freep) struct event_description *description = event_describe(&schema);
	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	CLEANUP(buffer_free) struct buffer name = { 0 };
	activity_is_named(description, cursor_over(data, size), text, &name);
	const char *rest = text;
	for (struct span_tag tag; span_tags_next(&rest, &tag);)
		if (tag.value + tag.value_length > rest || rest > text + size)
			abort();
	return 0;
}
