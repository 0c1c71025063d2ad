#include "analysis/series.h"

#include <math.h>

#include "base/alloc.h"
#include "base/time_units.h"

#define CHOSEN_MAX_INTERVALS 60
#define FEWEST_USUAL_POINTS 3
#define IDLE_RATIO 10
#define LEAST_SPIKE_S 0.5 // A shorter one must be higher.
#define LEAST_SPIKE_RATIO 1.5
#define LEAST_SPIKE_DEVIATIONS 5

static uint64_t choose_interval_ns(uint64_t length_ns)
{
	static const uint64_t round_ms[] = { 10,   20,	  50,	 100,	200,	500,	1000,	2000,
					     5000, 10000, 30000, 60000, 120000, 300000, 600000, 1800000 };
	uint64_t least_ns = length_ns / CHOSEN_MAX_INTERVALS, hour_ns = 3600 * NS_PER_S;
	for (size_t i = 0; i < ARRAY_SIZE(round_ms); i++)
		if (round_ms[i] * NS_PER_MS >= least_ns)
			return round_ms[i] * NS_PER_MS;
	return (least_ns / hour_ns + 1) * hour_ns;
}

struct time_grid time_grid_create(uint64_t from_ns, uint64_t to_ns, uint64_t interval_ns)
{
	to_ns = MAX(to_ns, from_ns + 1);
	interval_ns = interval_ns ?: choose_interval_ns(to_ns - from_ns);
	size_t count = (to_ns - from_ns) / interval_ns + ((to_ns - from_ns) % interval_ns > interval_ns / 2);
	return (struct time_grid){ from_ns, to_ns, interval_ns, .count = MAX(count, 1) };
}

struct time_grid time_grid_of_scope(const struct trace_scope *scope, const struct trace *trace, uint64_t interval_ns)
{
	struct time_grid grid =
		time_grid_create(scope->from_ns, scope->from_ns + trace_scope_duration_ns(scope, trace), interval_ns);
	grid.scope = trace_contents(trace)->is_set ? scope : NULL;
	return grid;
}

size_t time_grid_index(const struct time_grid *grid, uint64_t time_ns)
{
	return MIN((time_ns - MIN(time_ns, grid->from_ns)) / grid->interval_ns, grid->count - 1);
}

uint64_t time_grid_start_ns(const struct time_grid *grid, size_t index)
{
	return index < grid->count ? grid->from_ns + index * grid->interval_ns : grid->to_ns;
}

static uint64_t known_start_ns(const struct series *series, size_t index)
{
	return index <= series->first ? series->from_ns : time_grid_start_ns(series->grid, index);
}

static double seconds_between(const struct series *series, size_t first, size_t end)
{
	uint64_t from_ns = known_start_ns(series, first), to_ns = known_start_ns(series, end);
	const struct trace_scope *scope = series->grid->scope;
	if (!scope)
		return (double)(to_ns - from_ns) / NS_PER_S;
	return (double)(series->recorded
				? stretches_overlap_ns(series->recorded, series->recorded_count, from_ns, to_ns)
				: stretches_overlap_ns(scope->recorded, scope->recorded_count, from_ns, to_ns)) /
	       NS_PER_S;
}

struct series series_create(const struct time_grid *grid, enum series_kind kind)
{
	return (struct series){ grid,
				kind,
				xcalloc(grid->count, sizeof(double)),
				.covered_s = kind == SERIES_LEVEL ? xcalloc(grid->count, sizeof(double)) : NULL,
				.earliest_ns = UINT64_MAX,
				.from_ns = grid->from_ns };
}

void series_require(struct series *series, const struct trace *trace, unsigned needs)
{
	if (series->grid->scope)
		series->recorded = trace_scope_times_with(series->grid->scope, trace, needs, &series->recorded_count);
}

void series_free(struct series *series)
{
	free(TAKE(series->recorded));
	free(TAKE(series->sums));
	free(TAKE(series->covered_s));
}

void series_add_estimate(struct series *series, uint64_t time_ns, double amount)
{
	series->sums[time_grid_index(series->grid, time_ns)] += amount;
	series->earliest_ns = MIN(series->earliest_ns, time_ns);
}

void series_add(struct series *series, uint64_t time_ns, double amount)
{
	series_add_estimate(series, time_ns, amount);
	series->addend_count++;
}

void series_add_span(struct series *series, uint64_t start_ns, uint64_t end_ns, double value)
{
	const struct time_grid *grid = series->grid;
	series->earliest_ns = MIN(series->earliest_ns, start_ns);
	start_ns = MAX(start_ns, grid->from_ns);
	end_ns = MIN(end_ns, grid->to_ns);
	for (size_t i = time_grid_index(grid, start_ns); start_ns < end_ns; i++) {
		uint64_t until_ns = MIN(end_ns, time_grid_start_ns(grid, i + 1));
		double seconds = (double)(until_ns - start_ns) / NS_PER_S;
		series->sums[i] += value * seconds;
		if (series->kind == SERIES_LEVEL)
			series->covered_s[i] += seconds;
		start_ns = until_ns;
	}
}

void series_begin_at(struct series *series, uint64_t time_ns)
{
	const struct time_grid *grid = series->grid;
	series->from_ns = MIN(MAX(MIN(time_ns, series->earliest_ns), grid->from_ns), grid->to_ns);
	series->first = time_grid_index(grid, series->from_ns);
	if (series->first + 1 < grid->count &&
	    time_grid_start_ns(grid, series->first + 1) - series->from_ns < grid->interval_ns / 2) {
		series->sums[series->first + 1] += series->sums[series->first];
		series->sums[series->first++] = 0;
	}
}

static double mean_between(const struct series *series, size_t first, size_t end)
{
	double sum = 0, seconds = series->kind == SERIES_RATE ? seconds_between(series, first, end) : 0;
	for (size_t i = first; i < end; i++) {
		sum += series->sums[i];
		seconds += series->kind == SERIES_LEVEL ? series->covered_s[i] : 0;
	}
	return seconds > 0 ? sum / seconds : NAN;
}

double series_point(const struct series *series, size_t index)
{
	return mean_between(series, index, index + 1);
}

double series_mean(const struct series *series)
{
	return mean_between(series, 0, series->grid->count);
}

double series_peak(const struct series *series)
{
	double peak = NAN;
	for (size_t i = 0; i < series->grid->count; i++)
		peak = fmax(peak, series_point(series, i));
	return peak;
}

struct result_value known_real(double value)
{
	return isnan(value) ? VALUE_NULL : VALUE_REAL_NUMBER(value);
}

void series_put_figures(const struct series *series, struct result_value *record, const char *unit)
{
	result_put(record, "unit", VALUE_TEXT(unit));
	result_put(record, "fromMs", VALUE_TIME(series->from_ns));
	result_put(record, "mean", known_real(series_mean(series)));
	result_put(record, "peak", known_real(series_peak(series)));
	series_put_points(series, record, "points");
}

void series_put_points(const struct series *series, struct result_value *record, const char *key)
{
	struct result_value *points = result_put(record, key, VALUE_SPARKLINE);
	for (size_t i = 0; i < series->grid->count; i++) {
		double point = series_point(series, i);
		result_put(points, NULL, isnan(point) ? VALUE_NULL : VALUE_REAL_NUMBER(point));
	}
}

static int compare_reals(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

// Of the points that are not NAN: the one above that share of them, or NAN; and how many they are.
static double quantile(const double *points, size_t count, double share, size_t *ret_known)
{
	CLEANUP(freep) double *sorted = xcalloc(count, sizeof(*sorted));
	size_t known = 0;
	for (size_t i = 0; i < count; i++)
		if (!isnan(points[i]))
			sorted[known++] = points[i];
	qsort(sorted, known, sizeof(*sorted), compare_reals);
	*ret_known = known;
	return known ? sorted[(size_t)(share * (double)(known - 1))] : NAN;
}

// The stretch around the highest point in which the points stay a third of the way up from the base. It spans single
// dips, and any intervals without a point. Its points become NAN.
static struct series_spike take_highest_stretch(double *points, size_t count, double base)
{
	struct series_spike stretch = { .peak = NAN };
	for (size_t i = 0; i < count; i++)
		if (!isnan(points[i]) && !(points[i] <= stretch.peak))
			stretch = (struct series_spike){ i, i + 1, .peak = points[i] };
	double edge = base + (stretch.peak - base) / 3;
	for (size_t i = stretch.end, dips = 0; i < count && dips < 2; i++) {
		dips = points[i] > edge ? 0 : dips + !isnan(points[i]);
		stretch.end = points[i] > edge ? i + 1 : stretch.end;
	}
	for (size_t i = stretch.first, dips = 0; i-- && dips < 2;) {
		dips = points[i] > edge ? 0 : dips + !isnan(points[i]);
		stretch.first = points[i] > edge ? i : stretch.first;
	}
	for (size_t i = stretch.first; i < stretch.end; i++)
		points[i] = NAN;
	return stretch;
}

// Addends that come by chance vary by the root of their number.
static bool is_beyond_chance(const struct series *series, const struct series_spike *spike, double rise)
{
	if (!series->addend_count)
		return true;
	double addend =
		series_mean(series) * seconds_between(series, 0, series->grid->count) / (double)series->addend_count;
	double seconds = seconds_between(series, spike->first, spike->end);
	return rise * seconds / addend > LEAST_SPIKE_DEVIATIONS * sqrt(spike->usual * seconds / addend + 1);
}

bool series_find_spike(const struct series *series, double least_rise, uint64_t from_ns, struct series_spike *ret)
{
	size_t count = series->grid->count, known, others;
	CLEANUP(freep) double *points = xcalloc(count, sizeof(*points));
	for (size_t i = 0; i < count; i++)
		points[i] = time_grid_start_ns(series->grid, i) < from_ns ? NAN : series_point(series, i);
	double base = quantile(points, count, 0.25, &known);
	struct series_spike spike = take_highest_stretch(points, count, base);
	spike.usual = quantile(points, count, 0.5, &others);
	if (others < FEWEST_USUAL_POINTS || others < known / 3)
		return false;

	double height = mean_between(series, spike.first, spike.end), rise = height - spike.usual;
	if (others < known / 2 && spike.usual < height / IDLE_RATIO) // It is steady work, with idle ends.
		return false;

	double excess = rise * seconds_between(series, spike.first, spike.end);
	if (excess < MAX(least_rise, spike.usual / 2) * LEAST_SPIKE_S) // It is a blip.
		return false;

	// Its slopes are neither a part of it nor its rivals.
	points[spike.first - (spike.first > 0)] = points[spike.end - (spike.end == count)] = NAN;
	double rival = quantile(points, count, 1, &others);
	struct series_spike second = take_highest_stretch(points, count, base);
	if (second.end - second.first <= others / 4)
		rival = quantile(points, count, 1, &others);
	if (!(rise > 0) || rise < least_rise || height < LEAST_SPIKE_RATIO * spike.usual ||
	    rise < 2 * (rival - spike.usual) || !is_beyond_chance(series, &spike, rise))
		return false;
	while (spike.first && time_grid_start_ns(series->grid, spike.first - 1) < from_ns &&
	       series_point(series, spike.first - 1) > spike.usual + rise / 3)
		spike.first--;
	*ret = spike;
	return true;
}
