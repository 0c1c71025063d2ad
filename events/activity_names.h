// What people call an activity, for `--activity` and the trigger of that name alike.
#pragma once
#include "base/buffer.h"
#include "events/event_description.h"

// Each takes an activity's start or stop, and replaces the content of `text`.

// A span's name, DiagnosticSource's for its other activities, or the event's without its step: "Request".
const char *activity_name(const struct event_description *description, struct cursor payload, struct buffer *text);
// Whether `wanted` is that name, with or without its source or provider; or the name that a span was started with, or
// the event's. Case, slashes and a Start or Stop at the end of an event's name do not count.
bool activity_is_named(const struct event_description *description, struct cursor payload, const char *wanted,
		       struct buffer *text);
