// What --meters and its options ask for.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define MAX_METER_PATTERNS 64
#define MAX_METER_NAME_SIZE 200

// The defaults of dotnet-counters. A runtime turns away each tool whose figures differ from those of the first.
#define DEFAULT_METER_INTERVAL_MS 1000
#define DEFAULT_MAX_SERIES 1000
#define DEFAULT_MAX_HISTOGRAMS 10

// A zeroed struct asks for nothing. It holds no pointer, so it can be copied.
struct meter_settings {
	char patterns[MAX_METER_PATTERNS][MAX_METER_NAME_SIZE]; // As meter_pattern_matches takes them.
	size_t count;
	uint64_t interval_ms, max_series, max_histograms; // 0 for the default.
	bool is_timed;					  // The recording is to have a certain length.
};

// Adds a value of --meters, which may be a list. Failures are ERROR_INPUT.
MUST_CHECK int meter_settings_add(struct meter_settings *settings, const char *text, struct error *err);
// Whether a request to a runtime can carry that meter's name.
bool meter_name_is_plain(const char *name);
