// Runs argp for a verb, so that every verb has --help and reports bad arguments in the same way.
#pragma once
#include <argp.h>

#include "base/error.h"

// Takes one option, or with ARGP_KEY_ARG one word. Returns 0 or a negative errno.
typedef int option_handler(void *options, int key, const char *value, struct error *err);

struct verb_syntax {
	const char *name; // As in "rec-trace report".
	const struct argp_option *options;
	const char *operands;
	const char *description; // What follows a '\v' is printed after the options.
	option_handler *handle;
};

// argv[0] is the verb. Returns 1 if it has printed the help, and there is nothing more to do.
MUST_CHECK int arguments_parse(const struct verb_syntax *syntax, int argc, char **argv, void *options,
			       struct error *err);
