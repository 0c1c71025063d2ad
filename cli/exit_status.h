// The exit statuses, which are collect-linux's, and the one way in which a failure reaches the user.
#pragma once
#include "base/error.h"

enum {
	EXIT_RECORDING_FAILED = 1,
	EXIT_BAD_INPUT = 3,
	EXIT_UNSUPPORTED = 4,
	EXIT_CHECK_FAILED = 5, // Ours alone: diff --fail-above.
};

// Prints the cause and the remedy, and returns the exit status.
int report_error(const struct error *err);
// The exit status for a verb's result. It prints a failure, but none for a pipe that its reader has closed.
int verb_exit_status(int rc, const struct error *err);
