// The command line of a recording.
#pragma once
#include "base/buffer.h"
#include "cli/convert.h"
#include "record/setup/settings.h"

struct record_options {
	struct record_settings settings;
	// Lists as typed, joined with commas.
	struct buffer providers, profiles, spans, clr_events, perf_events;
	const char *clr_event_level;
	const char **provider_values; // Of each --providers, borrowed.
	size_t provider_value_count, provider_value_capacity;
	struct buffer command_line;
	bool is_dotnet_trace_verb;
	enum {
		LIVE_OFF,
		LIVE_TEXT,
		LIVE_JSON
	} live;
	enum convert_format format;
};

// argv[0] is the verb. Returns 1 if it has printed the help. Free the options whatever it returns.
MUST_CHECK int record_options_parse(struct record_options *options, int argc, char **argv, struct error *err);
void record_options_free(struct record_options *options);

// Adds the pids in the value of --pid. As in collect-linux, 0 means no pid.
MUST_CHECK int target_settings_add_pids(struct target_settings *targets, const char *value, struct error *err);
