#include "events/exception_events.h"

#include "base/text.h"

static const char *take_text(struct buffer *out, struct cursor *payload)
{
	struct cursor text = cursor_utf16z(payload);
	out->size = 0;
	if (!payload->overrun)
		text_from_utf16(out, text);
	return buffer_string(out);
}

const char *exception_event_type(struct buffer *out, struct cursor payload)
{
	return take_text(out, &payload);
}

const char *exception_event_message(struct buffer *out, struct cursor payload)
{
	cursor_utf16z(&payload); // The type.
	// The runtime writes this word for an exception without a message, such as its own OutOfMemoryException.
	if (strcmp(take_text(out, &payload), "NULL") == 0)
		out->size = 0;
	return buffer_string(out);
}
