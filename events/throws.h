// Tells an exception's throw from its rethrows, and finds the method that threw.
//
// The runtime sends Exception/Start again for each await that an exception passes, and before .NET 9 for each "throw;".
// The event has no id of the exception, and its flags mark only the second kind. So the stack decides: an await
// rethrows through ExceptionDispatchInfo. An exception that was only stored in a task first appears in that way too;
// of all those with one type and message, the place that sees them first counts as their throw.
#pragma once
#include "events/event_description.h"

// What the innermost frames of an Exception/Start say. Start with a zeroed struct.
struct throw_site {
	bool is_dispatched; // Through ExceptionDispatchInfo.
	uint64_t key;	    // Of the name of the method that threw.
};

// Takes the frames from the leaf on. Returns false at the method that threw, which is the first that is neither the
// runtime's, an awaiter's nor a throw helper. `method` is "Namespace.Type.Method", with or without parameters; NULL for
// a frame that is not a named .NET method.
bool throw_site_add_frame(struct throw_site *site, const char *method, bool is_app_code);

// What is known of the exceptions so far. A zeroed struct is empty.
struct throws {
	struct map origins; // By process, type and message.
};

// Takes the events of ROLE_EXCEPTION in order of time.
bool throws_is_rethrow(struct throws *throws, const struct keyed_event *event, const struct throw_site *site);
void throws_free(struct throws *throws);
