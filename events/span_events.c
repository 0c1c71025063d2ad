#include "events/span_events.h"

#include <strings.h>

#include "base/text.h"

#define NS_PER_TICK 100
#define SPAN_ID_DIGITS 16

bool span_events_include(const struct event_description *description)
{
	return strcmp(description->schema.provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0 &&
	       text_starts_with(description->name, "Activity/");
}

static uint64_t id_of(struct cursor digits)
{
	char text[SPAN_ID_DIGITS + 1] = "";
	for (size_t i = 0; i < SPAN_ID_DIGITS; i++)
		text[i] = (char)cursor_u16(&digits);
	return strtoull(text, NULL, 16);
}

struct span_event span_event_read(struct cursor payload)
{
	struct diagnostic_event event = diagnostic_event_read(payload);
	struct span_event span = { event.source, event.name, .name = event.name };
	for (size_t count = cursor_u16(&event.values); count && !event.values.overrun; count--) {
		struct cursor name = cursor_utf16z(&event.values), value = cursor_utf16z(&event.values);
		if (utf16_is(name, "SpanId")) {
			span.id = id_of(value);
		} else if (utf16_is(name, "ParentSpanId")) {
			span.parent_id = id_of(value);
			span.is_whole = true;
		} else if (utf16_is(name, "TraceId")) {
			span.trace_id = value;
		} else if (utf16_is(name, "DisplayName") && value.left) {
			span.name = value;
		} else if (utf16_is(name, "Status")) {
			span.has_status = true;
			span.is_error = utf16_is(value, "Error");
		} else if (utf16_is(name, "StatusDescription")) {
			span.status_description = value;
		} else if (utf16_is(name, "Taken")) {
			span.is_taken = utf16_is(value, "True");
		} else if (utf16_is(name, "Ticks")) {
			span.duration_ns = MIN(utf16_number(value), (uint64_t)INT64_MAX / NS_PER_TICK) * NS_PER_TICK;
		} else if (utf16_is(name, SPAN_TAGS)) {
			span.tags = value;
		} else if (utf16_is(name, DIAGNOSTIC_EARLIER_NS)) {
			span.earlier_ns = utf16_number(value);
		}
	}
	return span;
}

bool span_source_matches(const char *source, const char *pattern)
{
	size_t length = strcspn(pattern, "*");
	return strncasecmp(source, pattern, length) == 0 && (pattern[length] || !source[length]);
}

// Where the name of a tag that begins here ends; NULL if none begins here.
static const char *find_name_end(const char *text)
{
	const char *end = *text == '[' ? text + 1 + strcspn(text + 1, "[],") : NULL;
	return end && text_starts_with(end, ", ") ? end : NULL;
}

// Nothing in a value is escaped, so it lasts until what looks like another tag.
bool span_tags_next(const char **text, struct span_tag *ret)
{
	const char *name_end = find_name_end(*text);
	if (!name_end)
		return false;
	const char *value = name_end + strlen(", "), *end = value;
	while (*(end = strchrnul(end, ']')) && end[1] && !(end[1] == ',' && find_name_end(end + 2)))
		end++;
	*ret = (struct span_tag){ *text + 1, value, name_end - *text - 1, end - value };
	*text = end + strnlen(end, strlen("],"));
	return true;
}
