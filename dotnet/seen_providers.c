#include "dotnet/seen_providers.h"

#include "base/text.h"
#include "events/span_events.h"

enum {
	TYPE_UNSEEN,
	TYPE_SEEN,
	TYPE_OF_SPANS
};

void seen_providers_free(struct seen_providers *seen)
{
	buffer_free(&seen->type_was_seen);
	free(seen->names);
	*seen = (struct seen_providers){ 0 };
}

static void add_span(struct seen_providers *seen, struct cursor payload)
{
	CLEANUP(buffer_free) struct buffer source = { 0 };
	struct span_event span = span_event_read(payload);
	text_from_utf16(&source, span.source);
	uint64_t bit = 1, matching = 0;
	const char *pattern;
	BUFFER_FOR_EACH_STRING(pattern, seen->span_sources) {
		matching |= span_source_matches(buffer_string(&source), pattern) ? bit : 0;
		bit <<= 1;
	}
	seen->given_sources |= matching;
	seen->taken_sources |= span.is_taken ? matching : 0;
}

void seen_providers_add(struct seen_providers *seen, const struct dotnet_event *event)
{
	const struct event_type *type = event->type;
	struct buffer *types = &seen->type_was_seen;
	while (types->size <= type->index)
		buffer_u8(types, TYPE_UNSEEN);
	if (types->data[type->index] == TYPE_UNSEEN) {
		CLEANUP(freep) struct event_description *description = event_describe(type->schema);
		types->data[type->index] = span_events_include(description) ? TYPE_OF_SPANS : TYPE_SEEN;
		if (!seen_providers_has(seen, type->schema->provider))
			*ARRAY_PUSH(seen->names, seen->count, seen->capacity) = type->schema->provider;
	}
	if (types->data[type->index] == TYPE_OF_SPANS && seen->span_sources->size)
		add_span(seen, cursor_over(event->payload, event->payload_size));
}

bool seen_providers_has(const struct seen_providers *seen, const char *provider)
{
	for (size_t i = 0; i < seen->count; i++)
		if (strcmp(seen->names[i], provider) == 0)
			return true;
	return false;
}
