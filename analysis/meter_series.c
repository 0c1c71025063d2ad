#include "analysis/meter_series.h"

#include "analysis/pods.h"
#include <math.h>

#include "base/text.h"
#include "base/time_units.h"

#define USUAL_INTERVAL_NS NS_PER_S // For a reading whose beginning is not in the trace.
#define LONGEST_INTERVAL_S 1e6
#define SHORTEST_INTERVAL_NS (90 * NS_PER_MS)
#define MAX_NAMES 10000 // Of listed meters, and of descriptions.
#define MAX_TWINS 100
#define MAX_TAGS 64
#define MAX_SHOWN_LINES 40

struct meter_process {
	bool is_in_scope;
	uint64_t reading_number, interval_ns;
	uint64_t counted_number; // Of the latest reading that is in covered_ns, plus one.
	uint64_t covered_ns;
	uint64_t counted_ns; // When that reading came.
};

static uint64_t hash_text(uint64_t key, const char *text)
{
	do
		key = hash_pair(key, (uint8_t)*text);
	while (*text++);
	return key;
}

static uint64_t instrument_key(const struct trace_event *event, const struct meter_event *parsed)
{
	return hash_text(hash_text(event->thread->process->index, parsed->meter), parsed->instrument);
}

static struct meter_series *add_series(struct meter_table *table, const struct trace_event *event)
{
	if (table->count == table->series_limit) {
		table->has_more_series = true;
		return NULL;
	}
	const struct meter_event *parsed = &table->event;
	struct trace *trace = table->scan->trace;
	struct meter_series *series = xmalloc(sizeof(*series));
	*series = (struct meter_series){
		.process = event->thread->process,
		.meter = trace_keep_text(trace, parsed->meter),
		.instrument = trace_keep_text(trace, parsed->instrument),
		.tags = trace_keep_text(trace, parsed->tags),
		.unit = trace_keep_text(trace, parsed->unit),
		.description = map_get(&table->descriptions, instrument_key(event, parsed)),
		.kind = parsed->step,
		.number = table->count,
		.least = NAN,
		.most = NAN,
		.last = NAN,
		.quantiles = { NAN, NAN, NAN },
		.line = series_create(table->grid, SERIES_LEVEL),
	};
	return *ARRAY_PUSH(table->items, table->count, table->capacity) = series;
}

// The first of that name that has no value in this reading yet. NULL if there are too many.
static struct meter_series *find_series(struct meter_table *table, const struct trace_event *event, uint64_t number)
{
	uint64_t key = hash_pair(hash_text(instrument_key(event, &table->event), table->event.tags), table->event.step);
	struct meter_series *series = map_get(&table->by_key, key);
	if (!series) {
		if ((series = add_series(table, event)))
			map_put(&table->by_key, key, series);
		return series;
	}
	for (size_t twins = 0; series->reading_number == number &&
			       event->time_ns - MIN(series->value_ns, event->time_ns) < SHORTEST_INTERVAL_NS;
	     series = series->twin) {
		if (++twins == MAX_TWINS) {
			table->has_more_series = true;
			return NULL;
		}
		if (!series->twin)
			return series->twin = add_series(table, event);
	}
	return series;
}

static void add_point(struct meter_table *table, struct meter_series *series, const struct meter_point *point)
{
	series->reading_count++;
	series->total += isnan(point->value) ? 0 : point->value;
	series->least = fmin(series->least, point->value);
	series->most = fmax(series->most, point->value);
	series->last = point->value;
	series->sum += point->value == 0 ? 0 : point->sum;
	for (size_t i = 0; i < METER_QUANTILE_COUNT; i++)
		series->quantiles[i] = fmax(series->quantiles[i], point->quantiles[i]);

	double height = series->kind == METER_COUNTER	  ? point->value * NS_PER_S / (double)point->interval_ns
			: series->kind == METER_HISTOGRAM ? point->quantiles[METER_QUANTILE_COUNT - 1]
							  : point->value;
	if (!isnan(height))
		series_add_span(&series->line, point->time_ns - MIN(point->interval_ns, point->time_ns), point->time_ns,
				height);
	if (table->point_count < table->point_limit) {
		table->point_count++;
		*ARRAY_PUSH(series->points, series->point_count, series->point_capacity) = *point;
	} else if (table->point_limit && !table->points_until_ns) {
		table->points_until_ns = point->time_ns;
	}
}

static void count_reading(struct meter_table *table, struct meter_process *process, uint64_t time_ns)
{
	if (process->counted_number == process->reading_number + 1)
		return;
	process->counted_number = process->reading_number + 1;
	process->covered_ns += process->interval_ns;
	uint64_t from_ns = time_ns - MIN(process->interval_ns, time_ns);
	table->from_ns = table->reading_count++ ? MIN(table->from_ns, from_ns) : from_ns;
	// The reading that a recording has waited for has the time of the stop, but a whole interval's values.
	uint64_t due_ns = process->counted_ns + process->interval_ns;
	bool is_awaited = process->counted_ns && time_ns + process->interval_ns / 20 < due_ns;
	table->to_ns = MAX(table->to_ns, is_awaited ? due_ns : time_ns);
	process->counted_ns = time_ns;
}

static void note_value(struct meter_table *table, struct meter_process *process, const struct trace_event *event)
{
	const struct meter_event *parsed = &table->event;
	count_reading(table, process, event->time_ns);
	if (table->name_part && !strcasestr(parsed->meter, table->name_part) &&
	    !strcasestr(parsed->instrument, table->name_part))
		return;
	struct meter_series *series = find_series(table, event, process->reading_number);
	if (!series)
		return;
	series->reading_number = process->reading_number;
	series->value_ns = event->time_ns;
	struct meter_point point = { event->time_ns, process->interval_ns, parsed->value, .sum = parsed->sum };
	memcpy(point.quantiles, parsed->quantiles, sizeof(point.quantiles));
	if (parsed->step == METER_COUNTER)
		point.value = parsed->increase; // An observable one has none in its first reading.
	else if (parsed->step == METER_HISTOGRAM)
		point.value = parsed->count; // .NET 6 and 7 do not send it.
	if (!isnan(point.value) || !isnan(point.quantiles[0]))
		add_point(table, series, &point);
	else
		series->unknown_ns += point.interval_ns;
}

static int note_event(void *context, const struct trace_event *event)
{
	struct meter_table *table = context;
	struct trace *trace = table->scan->trace;
	struct meter_process *process = &table->processes[event->thread->process->index];
	struct meter_event *parsed = &table->event;
	if (!process->is_in_scope)
		return 0;
	meter_event_parse(parsed, &event->description->schema, event->payload);
	bool is_in_time = trace_scope_has_time(table->scan->scope, event->time_ns);
	if (parsed->step == METER_READING_BEGINS) {
		process->reading_number++;
		if (parsed->interval_s * NS_PER_S >= SHORTEST_INTERVAL_NS && parsed->interval_s < LONGEST_INTERVAL_S)
			process->interval_ns = (uint64_t)(parsed->interval_s * NS_PER_S + 0.5);
		if (is_in_time)
			count_reading(table, process, event->time_ns);
	} else if (meter_step_is_value(parsed->step) && is_in_time) {
		note_value(table, process, event);
	} else if (parsed->step == METER_INSTRUMENT_BEGINS && *parsed->description &&
		   table->descriptions.count < MAX_NAMES) {
		map_put(&table->descriptions, instrument_key(event, parsed),
			(void *)trace_keep_text(trace, parsed->description));
	} else if (parsed->step == METER_INSTRUMENT_EXISTS && table->listed_count < MAX_NAMES) {
		*ARRAY_PUSH(table->listed, table->listed_count, table->listed_capacity) =
			trace_keep_text(trace, parsed->meter);
	}
	return 0;
}

static int compare_series(const void *left, const void *right)
{
	const struct meter_series *a = *(struct meter_series *const *)left, *b = *(struct meter_series *const *)right;
	return (a->process->index > b->process->index) - (a->process->index < b->process->index)
		       ?: strcmp(a->meter, b->meter)
		       ?: strcmp(a->instrument, b->instrument)
		       ?: strcmp(a->tags, b->tags)
		       ?: (a->number > b->number) - (a->number < b->number);
}

static void end_scan(void *context)
{
	struct meter_table *table = context;
	for (size_t i = 0; i < table->count; i++)
		table->items[i]->covered_ns = table->processes[table->items[i]->process->index].covered_ns;
	if (table->count)
		qsort(table->items, table->count, sizeof(*table->items), compare_series);
}

void meter_table_listen(struct meter_table *table, struct trace_scan *scan)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	table->scan = scan;
	table->processes = xcalloc(contents->process_count + 1, sizeof(*table->processes));
	for (size_t i = 0; i < contents->thread_count; i++) {
		struct meter_process *process = &table->processes[contents->threads[i]->process->index];
		process->is_in_scope |= scan->scope->has_thread[i];
		process->interval_ns = USUAL_INTERVAL_NS;
	}
	table->types = xcalloc(contents->type_count + 1, sizeof(bool));
	for (size_t i = 0; i < contents->type_count; i++)
		table->types[i] = strcmp(contents->types[i]->provider, PROVIDER_METERS) == 0;
	trace_scan_add(scan,
		       (struct trace_listener){ note_event, table, .types = table->types, .takes_all_times = true,
						.takes_all_threads = true, .takes_file_order = true, .end = end_scan });
}

void meter_table_free(struct meter_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		series_free(&table->items[i]->line);
		free(table->items[i]->points);
		free(table->items[i]);
	}
	free(table->items);
	free(table->listed);
	free(table->processes);
	free(table->types);
	map_free(&table->by_key);
	map_free(&table->descriptions);
	meter_event_free(&table->event);
}

void result_put_meter_series(struct result_value *record, const struct meter_series *series)
{
	static const char *const kinds[] = { [METER_COUNTER] = "counter",
					     [METER_UP_DOWN_COUNTER] = "up-down-counter",
					     [METER_GAUGE] = "gauge",
					     [METER_HISTOGRAM] = "histogram" };
	result_put(record, "meter", VALUE_TEXT(series->meter));
	result_put(record, "name", VALUE_TEXT(series->instrument));
	struct result_value *tags = result_put(record, "tags", VALUE_RECORD);
	CLEANUP(freep) char *text = xstrdup(series->tags);
	const char *key, *value;
	for (char *rest = text; tags->item_count < MAX_TAGS && meter_tags_next(&rest, &key, &value);)
		if (!result_get(tags, key))
			result_put(tags, key, VALUE_TEXT(value));
	result_put(record, "kind", VALUE_TEXT(kinds[series->kind]));
	result_put(record, "pid", VALUE_PID(series->process));
	result_put_pod(record, &series->process->pod);
	CLEANUP(freep) char *title = xasprintf(*series->tags ? "%s[%s]" : "%s%s", series->instrument, series->tags);
	result_put_text_only(record, "title", VALUE_TEXT(title));
}

void meter_table_put_lines(const struct meter_table *table, struct result *result)
{
	static const struct result_column columns[] = {
		{ "pid", "PID", 8 },	{ "mean", "Mean", 13 },	     { "peak", "Peak", 13 },
		{ "unit", "Unit", 14 }, { "line", "Instrument", 0 }, { 0 },
	};
	struct result_value *all = result_put(&result->root, "meters", VALUE_LIST);
	struct result_value *shown = result_put_text_only(&result->root, "shownMeters", VALUE_LIST);
	for (size_t i = 0; i < table->count; i++) {
		const struct meter_series *series = table->items[i];
		struct result_value *row = result_put(all, NULL, VALUE_RECORD);
		result_put_meter_series(row, series);
		CLEANUP(freep)
		char *unit = xasprintf("%s%s", series->unit,
				       series->kind == METER_COUNTER	 ? "/s"
				       : series->kind == METER_HISTOGRAM ? (*series->unit ? ", p99" : "p99")
									 : "");
		series_put_figures(&series->line, row, unit);
		if (!(fabs(series_peak(&series->line)) > 0 || fabs(series_mean(&series->line)) > 0))
			continue;
		result_put(result_put(shown, NULL, *row), "line",
			   SENTENCE("{}  {}", *result_get(row, "points"), *result_get(row, "title")));
	}
	result_show_table(result, shown, columns, MAX_SHOWN_LINES);
	if (MIN(shown->item_count, MAX_SHOWN_LINES) < all->item_count)
		result_show_line(result, SENTENCE("Series of meters that stayed at 0: {}. rec-trace metrics lists all.",
						  VALUE_COUNT(all->item_count - shown->item_count)));
	meter_table_warn(table, result);
}

void meter_table_warn(const struct meter_table *table, struct result *result)
{
	const struct trace_contents *contents = trace_contents(table->scan->trace);
	for (size_t i = 0; i < contents->gap_count; i++)
		if (text_starts_with(contents->gaps[i].kind, "meters-"))
			result_warn(result, VALUE_TEXT(contents->gaps[i].text));
	if (table->has_more_series)
		result_warn(result,
			    SENTENCE("Only {} series of meters are shown. Choose others with --process, or with "
				     "rec-trace metrics --name.",
				     VALUE_COUNT(table->count)));
}
