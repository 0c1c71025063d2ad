// The values of meters within a scope, by series: one instrument of one process with one set of tags. The verbs
// `metrics` and `timeline` show them.
//
// A reading counts whole if it ends within the scope's times.
#pragma once
#include "analysis/series.h"
#include "events/meter_events.h"
#include "trace/scan.h"

// One reading. What its kind of series lacks is NAN.
struct meter_point {
	uint64_t time_ns, interval_ns;
	double value; // A counter's increase, a histogram's count, and otherwise the level.
	double sum, quantiles[METER_QUANTILE_COUNT];
};

struct meter_series {
	const struct trace_process *process;
	const char *meter, *instrument, *tags, *unit, *description;
	enum meter_step kind;
	size_t number; // In the order of their first values.

	uint64_t reading_count;
	uint64_t covered_ns; // By its process's readings: a series begins only with its first measurement.
	uint64_t unknown_ns; // Of the readings in which it had no value.
	double total;	     // Of the points' values.
	double least, most, last;
	double sum; // These two are a histogram's: each quantile is the highest that any reading had.
	double quantiles[METER_QUANTILE_COUNT];
	struct series line; // A counter's increase in a second, a histogram's highest quantile, or the level.
	struct meter_point *points;
	size_t point_count, point_capacity;

	uint64_t reading_number;   // Its process's, at its latest value.
	uint64_t value_ns;	   // Of that.
	struct meter_series *twin; // Meters can share a name, and redaction can make tags equal.
};

// Start with a zeroed struct, and set the first members.
struct meter_table {
	const struct time_grid *grid; // Borrowed.
	size_t series_limit, point_limit;
	const char *name_part; // Of a meter or an instrument, in any case; NULL for all.

	struct meter_series **items; // After the scan, by process, meter, instrument and tags.
	size_t count, capacity;
	bool has_more_series;
	uint64_t points_until_ns; // Points from this time on were not kept; or 0.
	uint64_t from_ns, to_ns;  // What the readings cover.
	uint64_t reading_count;
	const char **listed; // The meters that the processes had, recorded or not. Names may repeat.
	size_t listed_count, listed_capacity;

	const struct trace_scan *scan;
	struct meter_process *processes; // By index.
	struct map by_key, descriptions;
	size_t point_count;
	bool *types;
	struct meter_event event;
};

// The table must not move until the scan has ended.
void meter_table_listen(struct meter_table *table, struct trace_scan *scan);
void meter_table_free(struct meter_table *table);

// Adds `meter`, `name`, `tags`, `kind` and `pid` to a record, and for text its `title`.
void result_put_meter_series(struct result_value *record, const struct meter_series *series);
// Adds the list `meters`, with each series' line, and shows it.
void meter_table_put_lines(const struct meter_table *table, struct result *result);
// Warns of the recording's gaps that are about meters, and of what the table left out.
void meter_table_warn(const struct meter_table *table, struct result *result);
