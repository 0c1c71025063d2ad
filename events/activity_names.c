#include "events/activity_names.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "events/span_events.h"

static bool is_diagnostic(const struct event_description *description)
{
	return strcmp(description->schema.provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0;
}

static const char *put_stem(struct buffer *text, const char *name)
{
	text->size = 0;
	buffer_put(text, name, strrchr(name, '/') - name);
	return buffer_string(text);
}

const char *activity_name(const struct event_description *description, struct cursor payload, struct buffer *text)
{
	if (!is_diagnostic(description))
		return put_stem(text, description->name);
	text->size = 0;
	text_from_utf16(text, span_event_read(payload).name);
	return buffer_string(text);
}

static bool is_step(const char *text)
{
	return strcasecmp(text, "Start") == 0 || strcasecmp(text, "Stop") == 0;
}

static bool is_same_name(const char *name, const char *wanted, bool ignores_step)
{
	for (;; name++, wanted++) {
		name += strspn(name, "/");
		wanted += strspn(wanted, "/");
		if (ignores_step && (!*name || is_step(name)) && (!*wanted || is_step(wanted)))
			return true;
		if (!*name || tolower((unsigned char)*name) != tolower((unsigned char)*wanted))
			return !*name && !*wanted;
	}
}

bool activity_is_named(const struct event_description *description, struct cursor payload, const char *wanted,
		       struct buffer *text)
{
	if (is_same_name(description->name, wanted, true) || is_same_name(description->full_name, wanted, true))
		return true;
	if (!is_diagnostic(description))
		return false;
	// All of DiagnosticSource's activities share a few types, and are named in their payloads.
	struct span_event span = span_event_read(payload);
	bool ignores_step = !span_events_include(description);
	for (int turn = 0; turn < 2; turn++) {
		text->size = 0;
		text_from_utf16(text, span.source);
		size_t source_size = text->size;
		text_from_utf16(text, turn ? span.operation : span.name);
		const char *whole = buffer_string(text);
		if (is_same_name(whole, wanted, ignores_step) ||
		    is_same_name(whole + source_size, wanted, ignores_step))
			return true;
	}
	return false;
}
