// The verb `timeline`.
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/categories.h"
#include "analysis/command.h"
#include "analysis/meter_series.h"
#include "analysis/series.h"
#include "base/compare.h"
#include "base/time_units.h"
#include "events/counter_events.h"
#include "events/gc_pauses.h"
#include "trace/metric.h"
#include "trace/requests.h"
#include "trace/sampling.h"

#define MAX_COUNTERS 200
// The first events make a process compile the code that writes them, which slows its requests.
#define AFTER_ATTACH_NS (500 * NS_PER_MS)
#define LONGEST_ATTACH_NS (5 * NS_PER_S) // From one process to the next.
#define BYTES_PER_MB (1024.0 * 1024.0)
#define PERCENT 100.0

// In the order in which they are shown.
enum measure {
	MEASURE_CPU,
	MEASURE_GC_PAUSE,
	MEASURE_ALLOCATION,
	MEASURE_EXCEPTIONS,
	MEASURE_REQUESTS,
	MEASURE_ERRORS,
	MEASURE_LATENCY_P50,
	MEASURE_LATENCY_P99,
	MEASURE_COUNT,
};

static const struct measure_info {
	const char *name, *unit;
	enum trace_need need;
	enum series_kind kind;
	double least_rise;   // Of a spike that matters.
	unsigned urgency;    // The spike of the highest is the trace's: what users feel comes before its causes.
	const char *next[4]; // The verb and options that explain a spike.
} measures[MEASURE_COUNT] = {
	[MEASURE_CPU] = { "cpu", "cores", NEED_CPU, SERIES_RATE, 0.25, 4, { "report" } },
	[MEASURE_GC_PAUSE] = { "gc-pause", "%", NEED_GC, SERIES_RATE, 20, 5, { "gc" } },
	[MEASURE_ALLOCATION] = { "allocation",
				 "MB/s",
				 NEED_ALLOCATIONS,
				 SERIES_RATE,
				 20,
				 2,
				 { "report", "-m", "alloc" } },
	[MEASURE_EXCEPTIONS] = { "exceptions",
				 "/s",
				 NEED_EXCEPTIONS,
				 SERIES_RATE,
				 5,
				 3,
				 { "report", "-m", "exceptions" } },
	[MEASURE_REQUESTS] = { "requests", "/s", NEED_REQUESTS, SERIES_RATE, 10, 1, { "requests" } },
	[MEASURE_ERRORS] = { "errors", "/s", NEED_REQUESTS, SERIES_RATE, 1, 8, { "requests" } },
	[MEASURE_LATENCY_P50] = { "latency-p50", "ms", NEED_REQUESTS, SERIES_LEVEL, 25, 7, { "requests" } },
	[MEASURE_LATENCY_P99] = { "latency-p99", "ms", NEED_REQUESTS, SERIES_LEVEL, 100, 6, { "requests" } },
};

// Most counters have no scale by which a rise could be said to matter. These of System.Runtime do.
static const struct {
	const char *name;
	double least_rise;
	unsigned better; // With this recorded, another series says the same more exactly.
} alarming_counters[] = {
	{ "cpu-usage", 25, NEED_CPU },
	{ "exception-count", 20, NEED_EXCEPTIONS },
	{ "monitor-lock-contention-count", 200, 0 },
	{ "threadpool-queue-length", 20, 0 },
};

struct counter {
	const struct trace_process *process;
	const char *provider, *name;
	char *unit;
	struct series series;
};

struct timeline_report {
	uint64_t interval_ns;
	bool shows_table;

	const struct trace_scan *scan;
	struct time_grid grid;
	struct series series[MEASURE_COUNT]; // Zeroed for what was not recorded.
	bool *has_process;		     // By index: whether a thread of it is in the scope.
	struct categorizer categorizer;
	struct gc_pauses pauses;
	bool *counter_types;
	struct counter counters[MAX_COUNTERS];
	size_t counter_count;
	bool has_more_counters;
	struct map counters_by_key;
	struct counter_reading reading;
	struct meter_table meters;
};

// A runtime works for the recorder most when that attaches and leaves, which would look like spikes of the app's.
static void note_cpu(void *context, const struct trace_sample *sample)
{
	struct timeline_report *report = context;
	if (categorizer_classify(&report->categorizer, sample->stack, sample->thread) != CATEGORY_TRACING)
		series_add(&report->series[MEASURE_CPU], sample->time_ns, (double)sample->weight / NS_PER_S);
}

static void note_allocation(void *series, const struct trace_sample *sample)
{
	(sample->is_continuation ? series_add_estimate : series_add)(series, sample->time_ns,
								     (double)sample->weight / BYTES_PER_MB);
}

static void note_throw(void *series, const struct trace_sample *sample)
{
	(sample->is_continuation ? series_add_estimate : series_add)(series, sample->time_ns, (double)sample->weight);
}

static int note_collector(void *context, const struct trace_event *event)
{
	struct timeline_report *report = context;
	struct keyed_event keyed = trace_event_keyed(event);
	struct gc_pause pause;
	if (report->has_process[keyed.process_key] &&
	    gc_pauses_feed(&report->pauses, &keyed, &pause) == GC_STEP_PAUSE_ENDS)
		series_add_span(&report->series[MEASURE_GC_PAUSE], pause.start_ns, event->time_ns, PERCENT);
	return 0;
}

static int note_counter(void *context, const struct trace_event *event)
{
	struct timeline_report *report = context;
	struct counter_reading *reading = &report->reading;
	const struct trace_process *process = event->thread->process;
	if (!report->has_process[process->index] ||
	    !counter_reading_parse(reading, &event->description->schema, event->payload))
		return 0;
	const char *name = trace_keep_text(report->scan->trace, buffer_string(&reading->name));
	uint64_t key = hash_pair(hash_pair(process->index, (uintptr_t)event->type->provider), (uintptr_t)name);
	struct counter *counter = map_get(&report->counters_by_key, key);
	if (!counter && report->counter_count == MAX_COUNTERS) {
		report->has_more_counters = true;
		return 0;
	}
	if (!counter) {
		counter = &report->counters[report->counter_count++];
		*counter = (struct counter){ process, event->type->provider, name,
					     xasprintf("%s%s", buffer_string(&reading->unit),
						       reading->is_rate ? "/s" : ""),
					     series_create(&report->grid, SERIES_LEVEL) };
		map_put(&report->counters_by_key, key, counter);
	}
	series_add_span(&counter->series, event->time_ns - MIN(reading->interval_ns, event->time_ns), event->time_ns,
			reading->value);
	return 0;
}

// The runtime's own sampler counts waiting threads too, so its samples are no CPU time.
static bool is_recorded(const struct trace_scan *scan, unsigned need)
{
	if (need == NEED_CPU && metric_is_wall_clock(scan->trace, &(struct metric){ .kind = METRIC_CPU }) &&
	    trace_has_role(scan->trace, ROLE_THREAD_SAMPLE))
		return false;
	return trace_scope_recorded(scan->trace, need, scan->scope) == RECORDED_YES;
}

static void listen_to_counters(struct timeline_report *report, struct trace_scan *scan)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	report->counter_types = xcalloc(contents->type_count + 1, sizeof(bool));
	for (size_t i = 0; i < contents->type_count; i++)
		report->counter_types[i] = strcmp(contents->types[i]->name, COUNTER_EVENT_NAME) == 0;
	trace_scan_add(scan, (struct trace_listener){ note_counter, report, .types = report->counter_types,
						      .takes_all_times = true, .takes_all_threads = true,
						      .takes_file_order = true });
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct timeline_report *report = state;
	const struct trace_scope *scope = scan->scope;
	report->scan = scan;
	report->grid = time_grid_of_scope(scope, scan->trace, report->interval_ns);
	if (report->grid.count > GRID_MAX_INTERVALS) {
		error_say(err, ERROR_INPUT, -ERANGE, "--interval gives %zu intervals, and %d are the most",
			  report->grid.count, GRID_MAX_INTERVALS);
		error_advise(err, "Give a longer one, or choose a part of the trace with --time.");
		return -ERANGE;
	}
	report->has_process = trace_scope_processes(scope, scan->trace);

	struct series *series = report->series;
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		if (is_recorded(scan, measures[i].need)) {
			series[i] = series_create(&report->grid, measures[i].kind);
			series_require(&series[i], scan->trace, measures[i].need);
		}
	if (series[MEASURE_CPU].grid)
		metric_listen(scan, &(struct metric){ .kind = METRIC_CPU }, note_cpu, report);
	if (series[MEASURE_ALLOCATION].grid)
		metric_listen(scan, &(struct metric){ .kind = METRIC_ALLOC }, note_allocation,
			      &series[MEASURE_ALLOCATION]);
	if (series[MEASURE_EXCEPTIONS].grid)
		metric_listen(scan, &(struct metric){ .kind = METRIC_EXCEPTIONS }, note_throw,
			      &series[MEASURE_EXCEPTIONS]);
	if (series[MEASURE_GC_PAUSE].grid)
		trace_scan_add(scan, (struct trace_listener){ note_collector, report, GC_PAUSE_ROLES,
							      .takes_all_times = true, .takes_all_threads = true });
	listen_to_counters(report, scan);
	report->meters = (struct meter_table){ &report->grid, .series_limit = MAX_COUNTERS };
	meter_table_listen(&report->meters, scan);
	return 0;
}

static void add_latencies(struct timeline_report *report, size_t interval, uint64_t *durations_ns, size_t count)
{
	if (!count)
		return;
	qsort(durations_ns, count, sizeof(*durations_ns), compare_u64);
	uint64_t start_ns = time_grid_start_ns(&report->grid, interval);
	uint64_t end_ns = time_grid_start_ns(&report->grid, interval + 1);
	uint64_t p50_ns = durations_ns[(count - 1) / 2], p99_ns = durations_ns[(count * 99 - 1) / 100];
	series_add_span(&report->series[MEASURE_LATENCY_P50], start_ns, end_ns, (double)p50_ns / NS_PER_MS);
	series_add_span(&report->series[MEASURE_LATENCY_P99], start_ns, end_ns, (double)p99_ns / NS_PER_MS);
}

// It also counts for the requests that it stands in for, where triage sampled them.
static void count_request(struct series *series, const struct trace_scan *scan, const struct trace_request *request)
{
	if (trace_scope_has_time(scan->scope, request->start_ns))
		series_add(series, request->start_ns, 1);
	struct stand_in missed[MAX_STAND_INS];
	size_t count = trace_sampling_stand_ins(scan->trace, NEED_REQUESTS, request->route->process, request->start_ns,
						missed);
	for (size_t i = 0; i < count; i++)
		if (trace_scope_has_time(scan->scope, missed[i].time_ns))
			series_add_estimate(series, missed[i].time_ns, missed[i].count);
}

// A request belongs to the interval in which it starts. One that is open or cut has taken at least so long.
static void add_requests(struct timeline_report *report, const struct trace_scan *scan)
{
	const struct trace_requests *requests = trace_requests(scan->trace);
	CLEANUP(freep) uint64_t *durations_ns = xcalloc(requests->count + 1, sizeof(*durations_ns));
	size_t interval = 0, count = 0;
	for (size_t i = 0; i < requests->count; i++) {
		const struct trace_request *request = &requests->items[i];
		if (request->began_before || !report->has_process[request->route->process->index] ||
		    !trace_scope_has_request(scan->scope, request))
			continue;
		count_request(&report->series[MEASURE_REQUESTS], scan, request);
		if (trace_request_has_failed(request))
			count_request(&report->series[MEASURE_ERRORS], scan, request);
		if (!trace_scope_has_time(scan->scope, request->start_ns) ||
		    (request->ending == REQUEST_END_UNKNOWN && !request->is_cut))
			continue;
		if (time_grid_index(&report->grid, request->start_ns) != interval) {
			add_latencies(report, interval, durations_ns, count);
			interval = time_grid_index(&report->grid, request->start_ns);
			count = 0;
		}
		durations_ns[count++] = request->end_ns - request->start_ns;
	}
	add_latencies(report, interval, durations_ns, count);
}

struct timeline_spike {
	struct measure_info measure;
	struct series_spike stretch;
	uint64_t from_ns, to_ns;
};

struct timeline_spikes {
	struct timeline_spike items[MEASURE_COUNT + MAX_COUNTERS]; // The most urgent first.
	size_t count;
	uint64_t from_ns; // What rises before this is the recorder's doing.
};

static void look_for_spike(struct timeline_spikes *spikes, const struct series *series, struct measure_info measure)
{
	struct timeline_spike spike = { .measure = measure };
	if (!series_find_spike(series, measure.least_rise, spikes->from_ns, &spike.stretch))
		return;
	spike.from_ns = time_grid_start_ns(series->grid, spike.stretch.first);
	spike.to_ns = time_grid_start_ns(series->grid, spike.stretch.end);
	// What held up the last of the slow requests may have come after its interval.
	if (measure.need == NEED_REQUESTS && measure.kind == SERIES_LEVEL)
		spike.to_ns += (uint64_t)series_point(series, spike.stretch.end - 1) * NS_PER_MS;
	spike.to_ns = MIN(spike.to_ns, series->grid->to_ns + 1); // A scope's end is exclusive.
	size_t at = spikes->count++;
	for (; at && spikes->items[at - 1].measure.urgency < measure.urgency; at--)
		spikes->items[at] = spikes->items[at - 1];
	spikes->items[at] = spike;
}

static void put_measures(const struct timeline_report *report, struct timeline_spikes *spikes, struct result *result)
{
	static const struct result_column columns[] = {
		{ "name", "Series", 12 }, { "mean", "Mean", 9 }, { "peak", "Peak", 9 },
		{ "unit", "Unit", 6 },	  { "points", NULL, 0 }, { 0 },
	};
	struct result_value *table = result_put(&result->root, "series", VALUE_LIST);
	struct result_value *missing = result_put(&result->root, "notRecorded", VALUE_LIST);
	for (size_t i = 0; i < MEASURE_COUNT; i++) {
		if (!report->series[i].grid) {
			result_put(missing, NULL, VALUE_TEXT(measures[i].name));
			continue;
		}
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "name", VALUE_TEXT(measures[i].name));
		series_put_figures(&report->series[i], row, measures[i].unit);
		look_for_spike(spikes, &report->series[i], measures[i]);
	}
	if (!is_recorded(report->scan, NEED_COUNTERS) && !report->counter_count)
		result_put(missing, NULL, VALUE_TEXT("counters"));
	if (missing->item_count)
		result_show_line(result, SENTENCE("Not recorded: {}. --profile triage records them.", *missing));
	result_show_table(result, table, columns, SIZE_MAX);
}

static void put_counters(const struct timeline_report *report, struct timeline_spikes *spikes, struct result *result)
{
	static const struct result_column columns[] = {
		{ "name", "Counter", 32 },
		{ "pid", "PID", 8 },
		{ "mean", "Mean", 11 },
		{ "peak", "Peak", 11 },
		{ "unit", "Unit", 5 },
		{ "points", NULL, 0 },
		{ 0 },
	};
	struct result_value *all = result_put(&result->root, "counters", VALUE_LIST);
	struct result_value *shown = result_put_text_only(&result->root, "shown", VALUE_LIST);
	for (size_t i = 0; i < report->counter_count; i++) {
		const struct counter *counter = &report->counters[i];
		struct result_value *row = result_put(all, NULL, VALUE_RECORD);
		result_put(row, "name", VALUE_TEXT(counter->name));
		result_put(row, "provider", VALUE_TEXT(counter->provider));
		result_put(row, "pid", VALUE_PID(counter->process));
		series_put_figures(&counter->series, row, counter->unit);
		if (fabs(series_peak(&counter->series)) > 0 || fabs(series_mean(&counter->series)) > 0)
			result_put(shown, NULL, *row);
		for (size_t j = 0; j < ARRAY_SIZE(alarming_counters); j++)
			if (strcmp(counter->name, alarming_counters[j].name) == 0 &&
			    !is_recorded(report->scan, alarming_counters[j].better))
				look_for_spike(spikes, &counter->series,
					       (struct measure_info){ counter->name, counter->unit,
								      .least_rise = alarming_counters[j].least_rise,
								      .next = { "diagnose" } });
	}
	result_show_table(result, shown, columns, SIZE_MAX);
	if (shown->item_count < all->item_count)
		result_show_line(result, SENTENCE("Counters that stayed at 0 or had no reading: {}",
						  VALUE_COUNT(all->item_count - shown->item_count)));
	if (report->has_more_counters)
		result_warn(result, SENTENCE("Only the first {} counters are shown. Choose a process with --process.",
					     VALUE_COUNT(MAX_COUNTERS)));
}

static void put_intervals(const struct timeline_report *report, struct result *result)
{
	struct result_column columns[MEASURE_COUNT + 2] = { { "time", "--time", 16 } };
	for (size_t i = 0, count = 1; i < MEASURE_COUNT; i++)
		if (report->series[i].grid)
			columns[count++] = (struct result_column){ measures[i].name, measures[i].name, 11 };
	struct result_value *table = result_put_text_only(&result->root, "intervals", VALUE_LIST);
	for (size_t at = 0; at < report->grid.count; at++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		struct time_range_text time =
			time_range_text(report->scan->trace, time_grid_start_ns(&report->grid, at),
					time_grid_start_ns(&report->grid, at + 1));
		result_put(row, "time", VALUE_TEXT(time.text));
		columns->width = MAX(columns->width, (int)strlen(time.text));
		for (size_t i = 0; i < MEASURE_COUNT; i++)
			if (report->series[i].grid)
				result_put(row, measures[i].name, known_real(series_point(&report->series[i], at)));
	}
	result_show_table(result, table, columns, SIZE_MAX);
}

static void put_spikes(const struct timeline_spikes *spikes, const struct trace_scan *scan, struct result *result)
{
	struct result_value *list = result_put(&result->root, "spikes", VALUE_LIST);
	result_show_line(result, VALUE_TEXT(""));
	for (const struct timeline_spike *spike = spikes->items; spike < spikes->items + spikes->count; spike++) {
		const struct measure_info *measure = &spike->measure;
		struct time_range_text time = time_range_text(scan->trace, spike->from_ns, spike->to_ns);
		CLEANUP(freep)
		char *next =
			NEXT_COMMAND(scan, measure->next[0], "--time", time.text, measure->next[1], measure->next[2]);
		struct result_value *row = result_put(list, NULL, VALUE_RECORD);
		result_put(row, "series", VALUE_TEXT(measure->name));
		result_put(row, "fromMs", VALUE_TIME(spike->from_ns));
		result_put(row, "toMs", VALUE_TIME(spike->to_ns));
		result_put(row, "time", VALUE_TEXT(time.text));
		result_put(row, "peak", VALUE_REAL_NUMBER(spike->stretch.peak));
		result_put(row, "usual", VALUE_REAL_NUMBER(spike->stretch.usual));
		result_put(row, "next", VALUE_TEXT(next));
		result_show_line(result, SENTENCE("Spike of {}, from {} to {}{}{}: {}", VALUE_TEXT(measure->name),
						  VALUE_REAL_NUMBER(spike->stretch.usual),
						  VALUE_REAL_NUMBER(spike->stretch.peak),
						  VALUE_TEXT(*measure->unit && *measure->unit != '/' ? " " : ""),
						  VALUE_TEXT(measure->unit), VALUE_TEXT(next)));
	}
	result_put(&result->root, "spike", spikes->count ? *list->items[0] : VALUE_NULL);
	if (!spikes->count)
		result_show_line(result, VALUE_TEXT("No spike: no stretch of time stands out from the rest."));
}

// The runtimes' events are unknown until the first is attached. Returns when the attaching has ceased to show.
static uint64_t skip_attaching(struct timeline_report *report)
{
	const struct trace_contents *contents = trace_contents(report->scan->trace);
	uint64_t first_ns = UINT64_MAX, last_ns = 0;
	for (size_t i = 0; i < contents->process_count; i++) {
		uint64_t attached_ns = contents->processes[i]->attached_ns;
		if (report->has_process[i] && attached_ns) {
			first_ns = MIN(first_ns, attached_ns);
			last_ns = MAX(last_ns, attached_ns);
		}
	}
	if (!last_ns)
		return 0;
	uint64_t first_request_ns = report->series[MEASURE_REQUESTS].earliest_ns;
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		if (report->series[i].grid && measures[i].kind == SERIES_RATE && i != MEASURE_CPU)
			series_begin_at(&report->series[i],
					i == MEASURE_ERRORS ? MIN(first_ns, first_request_ns) : first_ns);
	return first_ns + MIN(last_ns - first_ns, LONGEST_ATTACH_NS) + AFTER_ATTACH_NS;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)err;
	struct timeline_report *report = state;
	const struct time_grid *grid = &report->grid;
	if (report->series[MEASURE_REQUESTS].grid)
		add_requests(report, scan);
	result_put(&result->root, "fromMs", VALUE_TIME(grid->from_ns));
	result_put(&result->root, "toMs", VALUE_TIME(grid->to_ns));
	result_put(&result->root, "intervalMs", VALUE_TIME(grid->interval_ns));
	result_show_line(result,
			 SENTENCE("Intervals: {} of {}", VALUE_COUNT(grid->count), VALUE_TIME(grid->interval_ns)));
	CLEANUP(freep) struct timeline_spikes *spikes = xcalloc(1, sizeof(*spikes));
	spikes->from_ns = skip_attaching(report);
	put_measures(report, spikes, result);
	put_counters(report, spikes, result);
	meter_table_put_lines(&report->meters, result);
	if (report->shows_table)
		put_intervals(report, result);
	put_spikes(spikes, scan, result);
	return 0;
}

static void release(void *state)
{
	struct timeline_report *report = state;
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		series_free(&report->series[i]);
	for (size_t i = 0; i < report->counter_count; i++) {
		series_free(&report->counters[i].series);
		free(report->counters[i].unit);
	}
	free(report->has_process);
	categorizer_free(&report->categorizer);
	gc_pauses_free(&report->pauses);
	free(report->counter_types);
	map_free(&report->counters_by_key);
	counter_reading_free(&report->reading);
	meter_table_free(&report->meters);
}

static const struct analysis_parameter parameters[] = {
	{ "interval", 0, PARAMETER_DURATION, "TIME", "The length of each interval (a round one that gives 60 at most)",
	  offsetof(struct timeline_report, interval_ns) },
	{ "table", 0, PARAMETER_FLAG, NULL, "Also the figures of each interval",
	  offsetof(struct timeline_report, shows_table) },
	{ 0 },
};

const struct analysis timeline_analysis = {
	.name = "timeline",
	.description =
		"Draws CPU, GC, allocation, exceptions, requests, counters and meters over time, and finds the spike.",
	.parameters = parameters,
	.needs = NEED_CPU | NEED_GC | NEED_ALLOCATIONS | NEED_EXCEPTIONS | NEED_REQUESTS | NEED_COUNTERS | NEED_METERS,
	.state_size = sizeof(struct timeline_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
