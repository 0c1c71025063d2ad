// Values by interval of time, and the spike among them.
#pragma once
#include <stddef.h>

#include "analysis/result.h"
#include "trace/scope.h"

#define GRID_MAX_INTERVALS 2000

// A time, cut into equal intervals. The last one is up to half an interval shorter or longer.
struct time_grid {
	uint64_t from_ns, to_ns, interval_ns;
	size_t count;			 // At least 1, and for the caller to hold to GRID_MAX_INTERVALS.
	const struct trace_scope *scope; // If it is not NULL, rates are over the time that it has recorded.
};

// An interval of 0 is chosen from the length: a round one that gives 60 intervals at most.
struct time_grid time_grid_create(uint64_t from_ns, uint64_t to_ns, uint64_t interval_ns);
struct time_grid time_grid_of_scope(const struct trace_scope *scope, const struct trace *trace, uint64_t interval_ns);
// A time outside the grid belongs to the nearest interval.
size_t time_grid_index(const struct time_grid *grid, uint64_t time_ns);
// For the index `count`, the grid's end.
uint64_t time_grid_start_ns(const struct time_grid *grid, size_t index);

enum series_kind {
	SERIES_RATE,  // A point is what was added to its interval, for each second.
	SERIES_LEVEL, // A point is the mean of the levels that were set in its interval. It may have none.
};

struct series {
	const struct time_grid *grid; // Borrowed.
	enum series_kind kind;
	double *sums, *covered_s; // By interval; the second only for levels.
	uint64_t addend_count;
	uint64_t earliest_ns; // Of all that was added.
	// A rate is unknown before this time, with which its first interval begins.
	uint64_t from_ns;
	size_t first;
	struct time_stretch *recorded; // If not all of the grid's files may have its events; else NULL.
	size_t recorded_count;
};

struct series series_create(const struct time_grid *grid, enum series_kind kind);
// Leaves out the times of the files whose options gave none of `needs`.
void series_require(struct series *series, const struct trace *trace, unsigned needs);
void series_free(struct series *series);

// To a rate: an amount at one moment.
void series_add(struct series *series, uint64_t time_ns, double amount);
// The same for an amount that was inferred from others, and so is no further evidence.
void series_add_estimate(struct series *series, uint64_t time_ns, double amount);
// The rate or the level was `value` during that time, of which the grid keeps its part.
void series_add_span(struct series *series, uint64_t start_ns, uint64_t end_ns, double value);

// For a rate that has all its amounts: it is unknown before that time, or before its first amount if that is earlier.
// Its first interval is then up to half an interval shorter or longer.
void series_begin_at(struct series *series, uint64_t time_ns);

// NAN if the interval has no level, or an unknown rate.
double series_point(const struct series *series, size_t index);
// Over the intervals that have a point; NAN if none has.
double series_mean(const struct series *series);
double series_peak(const struct series *series);
// Adds the points to a record, as a sparkline.
void series_put_points(const struct series *series, struct result_value *record, const char *key);
// Adds `unit`, `fromMs`, `mean`, `peak` and `points`.
void series_put_figures(const struct series *series, struct result_value *record, const char *unit);
// Null for NAN.
struct result_value known_real(double value);

struct series_spike {
	size_t first, end; // Its intervals; the end is exclusive.
	double peak;
	double usual; // The median of the rest.
};

// Whether the highest stretch stands out: by `least_rise` and by half above the usual value, beyond the chance of a
// rate's few addends, and twice as far as any other stretch but one. So neither noise nor a rhythm is a spike. It
// looks only from `from_ns` on, but a spike can reach further back.
bool series_find_spike(const struct series *series, double least_rise, uint64_t from_ns, struct series_spike *ret);
