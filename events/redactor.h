// Takes secrets out of the payloads of .NET events: those of the runtime, and of the platform's and database drivers'
// EventSources. An application's own events pass unchanged, since nothing is known of their fields.
#pragma once
#include "base/buffer.h"
#include "events/event_description.h"

// A zeroed struct is ready.
struct redactor {
	struct event_descriptions descriptions;
	struct buffer scopes; // By the type's index: which of its fields to look at.
	struct buffer payload, text, redacted;
};

// The payload without its secrets. It is never longer, fits the same schema, and lasts until the next call.
struct cursor redactor_apply(struct redactor *redactor, const struct event_type *type, struct cursor payload);
void redactor_free(struct redactor *redactor);
