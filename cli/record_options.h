// The command line of a recording.
#pragma once
#include "base/buffer.h"
#include "record/settings.h"

struct record_options {
	struct record_settings settings;
	// Lists as typed, joined with commas.
	struct buffer providers, profiles, clr_events, perf_events;
	const char *clr_event_level;
};

// argv[0] is the verb. Returns 1 if it has printed the help. Free the options whatever it returns.
MUST_CHECK int record_options_parse(struct record_options *options, int argc, char **argv, struct error *err);
void record_options_free(struct record_options *options);
