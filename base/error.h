// The message for a failure. The function that knows the cause fills it in, once; its callers only pass the code up.
#pragma once
#include <errno.h>

#include "base/macros.h"

// The kind of failure, which decides the exit status.
enum error_kind {
	ERROR_FAILED,  // The work broke down.
	ERROR_INPUT,   // Bad arguments or input.
	ERROR_MACHINE, // This machine, or these privileges, cannot do it.
};

struct error {
	enum error_kind kind;
	char cause[768];
	char remedy[512]; // Empty if there is none.
};

// Each returns code, a negative errno, and clears the remedy.
// ERROR_FAILED, with the errno's text appended.
PRINTF(3, 4) int error_set(struct error *err, int code, const char *format, ...);
// The message exactly as given.
PRINTF(4, 5) int error_say(struct error *err, enum error_kind kind, int code, const char *format, ...);

// Adds what the user can do about the failure that err already holds.
PRINTF(2, 3) void error_advise(struct error *err, const char *format, ...);
// If the code is -EMFILE, makes the failure an ERROR_MACHINE whose remedy names the limit. error_set does this itself.
void error_blame_open_files(struct error *err, int code);
