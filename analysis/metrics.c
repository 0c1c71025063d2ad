// The verb `metrics`.
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/meter_series.h"
#include "base/time_units.h"

#define MAX_SERIES 10000
#define MAX_POINTS 100000
#define DEFAULT_SHOWN_SERIES 50
#define LINE_LENGTH 12

static const char *const quantile_keys[METER_QUANTILE_COUNT] = { "p50", "p95", "p99" };

struct metrics_report {
	size_t top;
	struct time_grid grid;
	struct meter_table table;
};

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct metrics_report *report = state;
	uint64_t length_ns = trace_scope_duration_ns(scan->scope, scan->trace);
	report->grid = time_grid_of_scope(scan->scope, scan->trace, length_ns / LINE_LENGTH + 1);
	report->table.grid = &report->grid;
	report->table.series_limit = MAX_SERIES;
	report->table.point_limit = MAX_POINTS;
	meter_table_listen(&report->table, scan);
	return 0;
}

static void put_quantiles(struct result_value *record, const double quantiles[METER_QUANTILE_COUNT])
{
	for (size_t i = 0; i < METER_QUANTILE_COUNT; i++)
		result_put(record, quantile_keys[i], known_real(quantiles[i]));
}

static void put_points(struct result_value *row, const struct meter_series *series)
{
	struct result_value *list = result_put(row, "points", VALUE_LIST);
	for (size_t i = 0; i < series->point_count; i++) {
		const struct meter_point *point = &series->points[i];
		struct result_value *record = result_put(list, NULL, VALUE_RECORD);
		result_put(record, "timeMs", VALUE_TIME(point->time_ns));
		result_put(record, "intervalMs", VALUE_TIME(point->interval_ns));
		result_put(record, series->kind == METER_HISTOGRAM ? "count" : "value", known_real(point->value));
		if (series->kind == METER_HISTOGRAM) {
			result_put(record, "sum", known_real(point->sum));
			put_quantiles(record, point->quantiles);
		}
	}
}

static void put_figures(struct result_value *row, const struct meter_series *series)
{
	bool has_values = !isnan(series->most);
	if (series->kind == METER_COUNTER) {
		uint64_t covered_ns = series->covered_ns - MIN(series->unknown_ns, series->covered_ns);
		result_put(row, "increase", known_real(has_values ? series->total : NAN));
		result_put(row, "perSecond",
			   known_real(covered_ns ? series->total * NS_PER_S / (double)covered_ns : NAN));
	} else if (series->kind == METER_HISTOGRAM) {
		result_put(row, "count", known_real(has_values ? series->total : NAN));
		result_put(row, "sum", known_real(has_values ? series->sum : NAN));
		result_put(row, "mean", known_real(series->total > 0 ? series->sum / series->total : NAN));
		put_quantiles(result_put(row, "highest", VALUE_RECORD), series->quantiles);
	} else {
		result_put(row, "last", known_real(series->last));
		result_put(row, "min", known_real(series->least));
		result_put(row, "mean", known_real(has_values ? series->total / (double)series->reading_count : NAN));
		result_put(row, "max", known_real(series->most));
	}
}

// A table for each meter and kind of instrument.
static void show_series(const struct metrics_report *report, size_t first, size_t end, struct result_value *tables,
			struct result *result)
{
	static const struct result_column columns[][8] = {
		{ { "increase", "Increase", 14 }, { "perSecond", "Per second", 14 }, { "line", "Counter", 0 } },
		{ { "last", "Last", 14 },
		  { "min", "Least", 14 },
		  { "mean", "Mean", 14 },
		  { "max", "Most", 14 },
		  { "line", "Gauge or up-down counter", 0 } },
		{ { "count", "Count", 14 },
		  { "mean", "Mean", 14 },
		  { "p50", "Worst p50", 10 },
		  { "p95", "Worst p95", 10 },
		  { "p99", "Worst p99", 10 },
		  { "line", "Histogram", 0 } },
	};
	const struct meter_series *const *items = (const struct meter_series *const *)report->table.items;
	result_show_section(result, SENTENCE("{}, in {} ({})", VALUE_TEXT(items[first]->meter),
					     VALUE_TEXT(trace_process_label(items[first]->process)),
					     VALUE_PID(items[first]->process)));
	size_t limit = report->top ?: DEFAULT_SHOWN_SERIES;
	for (size_t shape = 0; shape < ARRAY_SIZE(columns); shape++) {
		struct result_value *table = result_put(tables, NULL, VALUE_LIST);
		for (size_t i = first; i < end; i++) {
			const struct meter_series *series = items[i];
			if (shape != (series->kind == METER_COUNTER ? 0 : series->kind == METER_HISTOGRAM ? 2 : 1))
				continue;
			if (table->item_count == limit) {
				table->number++;
				continue;
			}
			struct result_value *row = result_put(table, NULL, VALUE_RECORD);
			result_put_meter_series(row, series);
			put_figures(row, series);
			put_quantiles(row, series->quantiles);
			series_put_points(&series->line, row, "bars");
			result_put(row, "line",
				   SENTENCE(*series->unit ? "{}  {} ({})" : "{}  {}", *result_get(row, "bars"),
					    *result_get(row, "title"), VALUE_TEXT(series->unit)));
		}
		result_show_table(result, table, columns[shape], SIZE_MAX);
	}
}

// The meters of which the answer has nothing.
static void put_other_meters(const struct meter_table *table, struct result *result)
{
	struct result_value *names = result_put(&result->root, "otherMeters", VALUE_LIST);
	CLEANUP(map_free) struct map known = { 0 };
	for (size_t i = 0; i < table->count; i++)
		map_put(&known, (uintptr_t)table->items[i]->meter, names);
	for (size_t i = 0; i < table->listed_count; i++)
		if (!map_put(&known, (uintptr_t)table->listed[i], names))
			result_put(names, NULL, VALUE_TEXT(table->listed[i]));
	if (!names->item_count)
		return;
	result_show_section(result, SENTENCE("Meters without values here: {}", *names));
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)err;
	const struct metrics_report *report = state;
	const struct meter_table *table = &report->table;
	result_rests_on(result, table->reading_count, "readings", 0);
	result_put(&result->root, "fromMs", table->reading_count ? VALUE_TIME(table->from_ns) : VALUE_NULL);
	result_put(&result->root, "toMs", table->reading_count ? VALUE_TIME(table->to_ns) : VALUE_NULL);
	if (table->reading_count)
		result_show_line(result, SENTENCE("The readings cover the time from {} to {}.",
						  VALUE_TIME(table->from_ns), VALUE_TIME(table->to_ns)));
	meter_table_warn(table, result);
	for (size_t i = 0; i < table->count; i++) {
		if (table->items[i]->process->has_ended && !scan->scope->options.to_ns) {
			result_warn(result,
				    VALUE_TEXT("What a process measures between its last reading and its end is "
					       "missing. A shorter --meter-interval loses less."));
			break;
		}
	}
	if (table->points_until_ns)
		result_warn(result,
			    SENTENCE("The JSON has the single points only up to {}, and the figures for all the "
				     "time. Choose others with --time or --name.",
				     VALUE_TIME(table->points_until_ns)));
	if (table->name_part && !table->count)
		result_warn(result, SENTENCE("No meter or instrument with values has \"{}\" in its name.",
					     VALUE_TEXT(table->name_part)));

	struct result_value *list = result_put(&result->root, "series", VALUE_LIST);
	struct result_value *tables = result_put_text_only(&result->root, "tables", VALUE_LIST);
	for (size_t i = 0, first = 0; i < table->count; i++) {
		const struct meter_series *series = table->items[i];
		struct result_value *row = result_put(list, NULL, VALUE_RECORD);
		result_put_meter_series(row, series);
		result_put(row, "unit", VALUE_TEXT(*series->unit ? series->unit : NULL));
		result_put(row, "description", VALUE_TEXT(series->description));
		put_figures(row, series);
		put_points(row, series);
		if (i + 1 == table->count || table->items[i + 1]->process != series->process ||
		    table->items[i + 1]->meter != series->meter) {
			show_series(report, first, i + 1, tables, result);
			first = i + 1;
		}
	}
	put_other_meters(table, result);
	return 0;
}

static void release(void *state)
{
	meter_table_free(&((struct metrics_report *)state)->table);
}

static const struct analysis_parameter parameters[] = {
	{ "name", 0, PARAMETER_TEXT, "TEXT", "Only the meters and instruments that have this in their names",
	  offsetof(struct metrics_report, table.name_part) },
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table (50); 0 for all",
	  offsetof(struct metrics_report, top) },
	{ 0 },
};

const struct analysis metrics_analysis = {
	.name = "metrics",
	.description = "Shows the counters, gauges and histograms of .NET meters, by tag.",
	.parameters = parameters,
	.needs = NEED_METERS,
	.state_size = sizeof(struct metrics_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
