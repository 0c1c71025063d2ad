// Decodes the events in which a runtime publishes its Meters. It sums each instrument's measurements by their tags, and
// writes one value for each such series at the end of every interval. Those events together are a reading.
#pragma once
#include "base/buffer.h"
#include "events/event_description.h"

#define METER_QUANTILE_COUNT 3 // 50, 95 and 99 %.

enum meter_step {
	METER_OTHER,
	METER_READING_BEGINS,
	METER_READING_ENDS,
	METER_COUNTER, // These four are values.
	METER_UP_DOWN_COUNTER,
	METER_GAUGE,
	METER_HISTOGRAM,
	METER_INSTRUMENT_EXISTS,
	METER_INSTRUMENT_BEGINS, // Its measurements count from now on.
	METER_SERIES_LIMIT,
	METER_HISTOGRAM_LIMIT,
	METER_FAILURE,
	METER_SESSION_TAKEN,   // By a tool that does not share it.
	METER_SETTINGS_DIFFER, // A tool has asked for other limits, or another interval, than the running session has.
};

static inline bool meter_step_is_value(enum meter_step step)
{
	return step >= METER_COUNTER && step <= METER_HISTOGRAM;
}

// A zeroed struct is empty, and one can be used for many events. What an event lacks is "", or NAN.
struct meter_event {
	enum meter_step step;
	const char *meter, *instrument, *unit, *tags, *description;
	double increase;			// Of either kind of counter, in the interval.
	double value;				// A gauge's, or a counter's total.
	double count, sum;			// Of a histogram's measurements in the interval,
	double quantiles[METER_QUANTILE_COUNT]; // and their quantiles.
	double interval_s;			// Of a reading, or of the running session.
	const char *session;			// The running one, if it is taken.
	const char *client;			// The tool whose settings differ.
	double max_series, max_histograms;	// Of the running session.
	struct buffer texts;
};

// The schema must be one of PROVIDER_METERS. The texts last until the next call.
void meter_event_parse(struct meter_event *event, const struct event_schema *schema, struct cursor payload);
void meter_event_free(struct meter_event *event);

// Cuts the next tag off "key=value,key=value", in place. False once there is none. The runtime escapes nothing, so a
// comma ends a value only if something like a key follows.
bool meter_tags_next(char **rest, const char **key, const char **value);

// Whether a value of --meters selects that meter: "Name", "Prefix*" or "Name\instrument", in any case. With an
// instrument of NULL, whether it can select any of the meter's.
bool meter_pattern_matches(const char *pattern, const char *meter, const char *instrument);
