#include <assert.h>
#include <math.h>

#include "events/meter_events.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The input is a payload, and also a list of tags, and a pattern.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct field fields[] = {
		{ "quantiles", FIELD_UTF16Z, 0 }, { "rate", FIELD_UTF16Z, 0 }, { "tags", FIELD_UTF16Z, 0 },
		{ "count", FIELD_I32, 0 },	  { "sum", FIELD_DOUBLE, 0 },
	};
	const struct event_schema schema = { PROVIDER_METERS, "", .id = size % 24, .fields = fields,
					     .field_count = ARRAY_SIZE(fields) };
	CLEANUP(meter_event_free) struct meter_event event = { 0 };
	meter_event_parse(&event, &schema, cursor_over(data, size));
	assert(!isinf(event.increase) && !isinf(event.sum) && !isinf(event.quantiles[0]) && !(event.count < 0));

	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	meter_pattern_matches(text, event.tags, size % 2 ? event.meter : NULL);
	size_t length = strlen(text), seen = 0;
	const char *key, *value;
	for (char *rest = text; meter_tags_next(&rest, &key, &value);)
		seen += strlen(key) + strlen(value);
	assert(seen <= length);
	return 0;
}
