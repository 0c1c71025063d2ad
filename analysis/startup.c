// The verb `startup`.
#include "analysis/command.h"
#include "analysis/place_sums.h"
#include "analysis/pods.h"
#include "analysis/startup_time.h"
#include "analysis/values.h"
#include "base/text.h"
#include "trace/functions.h"

#define DEFAULT_STARTUP_ROWS 8

static const struct {
	const char *key, *title;
} parts[PART_COUNT] = {
	[PART_RUNTIME] = { "runtimeMs", "The runtime: its start, its collector, its services" },
	[PART_ASSEMBLY_LOADING] = { "assemblyLoadingMs", "Assembly loading" },
	[PART_TYPE_LOADING] = { "typeLoadingMs", "Type loading, and binding precompiled code" },
	[PART_JIT] = { "jitMs", "JIT" },
	[PART_APP] = { "appMs", "The app's own code" },
	[PART_LIBRARIES] = { "librariesMs", "The code of packages and frameworks" },
	[PART_WAITS] = { "waitsMs", "Waits" },
	[PART_NO_CPU] = { "noCpuMs", "Waits for a CPU: the machine is busy, or the quota used up" },
	[PART_NO_REQUEST] = { "noRequestMs", "Ready, with no request yet" },
	[PART_RECORDING] = { "recordingMs", "Work and waits for this recording" },
	[PART_UNKNOWN] = { "unknownMs", "Not recorded" },
};

struct startup_report {
	size_t top;
	struct startup_time time;
	size_t other_count;				     // .NET processes that started too.
	const struct trace_request *reply;		     // The first to end, or NULL.
	uint64_t request_ns;				     // When the first began.
	struct startup_phase phases[MAX_STARTUP_PHASES + 1]; // Their sum follows them.
	const char *names[MAX_STARTUP_PHASES + 1], *headings[MAX_STARTUP_PHASES + 1];
	size_t phase_count;
};

// Of the .NET processes that started: the first that served a request, or else the first that is no tool of the SDK.
static const struct trace_process *choose_process(struct startup_report *report, const struct trace_scan *scan)
{
	enum {
		CANDIDATE = 1,
		NOT_OF_SDK = 2,
		SERVES = 4
	};
	const struct trace_contents *contents = trace_contents(scan->trace);
	const struct trace_requests *requests = trace_requests(scan->trace);
	CLEANUP(freep) uint8_t *marks = xcalloc(contents->process_count + 1, 1);
	for (size_t i = 0; i < contents->thread_count; i++) {
		const struct trace_process *process = contents->threads[i]->process;
		if (scan->scope->has_thread[i] && process->life.is_new &&
		    (process->runtime.is_reached || text_starts_with(contents->threads[i]->name, ".NET ")) &&
		    process->life.start_ns >= scan->scope->from_ns && process->life.start_ns < scan->scope->to_ns)
			marks[process->index] = CANDIDATE | (process->is_sdk_tool ? 0 : NOT_OF_SDK);
	}
	for (size_t i = 0; i < requests->count; i++)
		marks[requests->items[i].route->process->index] |=
			marks[requests->items[i].route->process->index] ? SERVES : 0;
	size_t best = 0, count = 0;
	for (size_t i = 0; i < contents->process_count; i++) {
		count += marks[i] != 0;
		best = marks[i] > marks[best] ? i : best;
	}
	report->other_count = count - MIN(count, 1);
	return count ? contents->processes[best] : NULL;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct startup_report *report = state;
	const struct trace_process *process = report->time.process = choose_process(report, scan);
	if (!process) {
		error_say(err, ERROR_INPUT, -ENODATA, "no .NET process starts in the %s",
			  scan->scope->options.process || scan->scope->options.pod || scan->scope->from_ns ? "scope"
													   : "trace");
		error_advise(err, "Record the start with rec-trace --profile startup -- COMMAND.");
		return -ENODATA;
	}
	const struct trace_requests *requests = trace_requests(scan->trace);
	for (const struct trace_request *request = requests->items; request < requests->items + requests->count;
	     request++) {
		if (request->route->process != process || !trace_scope_has_request(scan->scope, request))
			continue;
		report->request_ns = report->request_ns ?: request->start_ns;
		if (trace_request_is_whole(request) && request->end_ns < scan->scope->to_ns &&
		    (!report->reply || request->end_ns < report->reply->end_ns))
			report->reply = request;
	}
	report->time.until_ns =
		MIN(process->has_ended ? process->life.end_ns : trace_covered_until(process, process->life.start_ns),
		    scan->scope->to_ns);
	if (report->reply && !report->time.ready_event)
		report->time.until_ns = report->reply->end_ns;
	startup_time_listen(&report->time, scan);
	return 0;
}

// A milestone that is not known, or out of turn, gets no phase.
static void add_phase(struct startup_report *report, const char *name, const char *heading, uint64_t to_ns)
{
	size_t count = report->phase_count;
	uint64_t from_ns = count ? report->phases[count - 1].to_ns : report->time.process->life.start_ns;
	if (to_ns <= from_ns || to_ns > report->time.until_ns)
		return;
	report->phases[count] = (struct startup_phase){ .from_ns = from_ns, .to_ns = to_ns };
	report->names[count] = name;
	report->headings[report->phase_count++] = heading;
}

static struct result_value since_exec(const struct startup_report *report, uint64_t time_ns)
{
	uint64_t start_ns = report->time.process->life.start_ns;
	return time_ns > start_ns ? VALUE_TIME(time_ns - start_ns) : VALUE_NULL;
}

static void put_milestones(struct startup_report *report, struct result *result)
{
	const struct startup_time *time = &report->time;
	const struct trace_process *process = time->process;
	bool is_inferred = !time->ready_ns && !time->ready_event && time->host_starting_ns;
	uint64_t ready_ns = is_inferred ? time->host_starting_ns : time->ready_ns;
	uint64_t reply_ns = report->reply ? report->reply->end_ns : 0;
	add_phase(report, "main", "To Main", time->main_ns);
	add_phase(report, "ready", "To ready", ready_ns);
	size_t ready_count = report->phase_count;
	add_phase(report, "first-reply", "To reply", reply_ns);
	if (ready_ns && report->phase_count > ready_count)
		report->phases[ready_count].request_ns = MAX(report->request_ns, 1);
	bool has_exited = process->has_ended && time->until_ns == process->life.end_ns;
	if ((!ready_ns || ready_ns > time->until_ns) && report->phase_count == ready_count)
		add_phase(report, has_exited ? "exit" : "end", has_exited ? "To exit" : "To the end", time->until_ns);

	CLEANUP(buffer_free) struct buffer title = { 0 };
	struct result_value *root = &result->root;
	result_put(root, "pid", VALUE_PID(process));
	result_put_pod(root, &process->pod);
	result_put(root, "name", VALUE_TEXT(process->program));
	result_put(root, "app", VALUE_TEXT(process->app));
	result_put(root, "execMs", VALUE_TIME(process->life.start_ns));
	result_show_line(result, SENTENCE("The start of {} ({}), counted from its exec",
					  process_title_value(&title, process), VALUE_PID(process)));
	result_show_fact(result, "Main", *result_put(root, "mainMs", since_exec(report, time->main_ns)));
	struct result_value ready = *result_put(root, "readyMs", since_exec(report, ready_ns));
	result_put(root, "readyInferred", VALUE_TRUTH(is_inferred));
	result_show_fact(result, "Ready",
			 is_inferred ? SENTENCE("{}, inferred from the last stack in the host's StartAsync", ready)
			 : ready_ns  ? ready
			 : time->ready_event
				 ? SENTENCE("unknown: the process has no event {}", VALUE_TEXT(time->ready_event))
				 : VALUE_TEXT("unknown: no host started. --ready EVENT names an event of your own"));
	struct result_value reply = *result_put(root, "firstReplyMs", since_exec(report, reply_ns));
	struct result_value request = *result_put(root, "firstRequestMs", since_exec(report, report->request_ns));
	struct result_value route =
		*result_put(root, "route", VALUE_TEXT(reply_ns ? report->reply->route->title : NULL));
	bool has_requests = trace_recorded(time->scan->trace, NEED_REQUESTS, process) == RECORDED_YES;
	result_show_fact(result, "First reply",
			 reply_ns ? SENTENCE("{}, to {}; the first request came at {}", reply, route, request)
				  : VALUE_TEXT(has_requests ? "none" : "not recorded"));
}

static void put_phase(struct result_value *record, const struct startup_report *report, size_t index)
{
	const struct startup_phase *phase = &report->phases[index];
	struct time_range_text time = time_range_text(report->time.scan->trace, phase->from_ns, phase->to_ns);
	result_put(record, "durationMs", VALUE_TIME(phase->to_ns - phase->from_ns));
	result_put(record, "time", VALUE_TEXT(time.text));
	for (size_t part = 0; part < PART_COUNT; part++) {
		bool is_known = part != PART_ASSEMBLY_LOADING || report->time.has_loads;
		result_put(record, parts[part].key, is_known ? VALUE_TIME(phase->parts_ns[part]) : VALUE_NULL);
	}
	result_put(record, "readyToRunSavesAtMostMs", VALUE_TIME(phase->savable_ns));
}

// `part` is PART_COUNT for all of them.
static void show_part(struct result_value *table, const struct startup_report *report, size_t part)
{
	const struct startup_phase *all = &report->phases[report->phase_count];
	if (part < PART_COUNT && !all->parts_ns[part])
		return;
	struct result_value *row = result_put(table, NULL, VALUE_RECORD);
	uint64_t time_ns = 0;
	for (size_t i = 0; i <= report->phase_count; i++) {
		const struct startup_phase *phase = &report->phases[i];
		time_ns = part < PART_COUNT ? phase->parts_ns[part] : phase->to_ns - phase->from_ns;
		result_put(row, report->names[i], time_ns ? VALUE_TIME(time_ns) : VALUE_NULL);
	}
	result_put(row, "share", VALUE_SHARE(time_ns, all->to_ns - all->from_ns));
	result_put(row, "title", VALUE_TEXT(part < PART_COUNT ? parts[part].title : "In all"));
}

static void put_phases(struct startup_report *report, struct result *result)
{
	size_t count = report->phase_count;
	struct startup_phase *all = &report->phases[count];
	struct result_column columns[MAX_STARTUP_PHASES + 4] = { 0 };
	struct result_value *list = result_put(&result->root, "phases", VALUE_LIST);
	*all = (struct startup_phase){ .from_ns = report->phases[0].from_ns };
	for (size_t i = 0; i < count; i++) {
		struct result_value *record = result_put(list, NULL, VALUE_RECORD);
		result_put(record, "until", VALUE_TEXT(report->names[i]));
		put_phase(record, report, i);
		columns[i] = (struct result_column){ report->names[i], report->headings[i], 10 };
		all->to_ns = report->phases[i].to_ns;
		all->savable_ns += report->phases[i].savable_ns;
		for (size_t part = 0; part < PART_COUNT; part++)
			all->parts_ns[part] += report->phases[i].parts_ns[part];
	}
	put_phase(result_put(&result->root, "total", VALUE_RECORD), report, count);
	report->names[count] = "all";
	columns[count] = (struct result_column){ "all", "In all", 10 };
	columns[count + 1] = (struct result_column){ "share", "Share", 8 };
	columns[count + 2] = (struct result_column){ "title", "Part", 0 };
	struct result_value *table = result_put_text_only(&result->root, "parts", VALUE_LIST);
	for (size_t part = 0; part <= PART_COUNT; part++)
		show_part(table, report, part);
	result_show_table(result, table, columns, SIZE_MAX);

	if (!report->time.has_compilations && !report->time.has_samples)
		return;
	if (!report->time.has_plain_modules) {
		result_show_section(result,
				    VALUE_TEXT("ReadyToRun could save nothing more: the assemblies are precompiled."));
		return;
	}
	uint64_t busy_ns = all->to_ns - all->from_ns - all->parts_ns[PART_NO_REQUEST];
	result_show_section(
		result,
		SENTENCE("ReadyToRun could save at most {}, or {} of the start{}.", VALUE_TIME(all->savable_ns),
			 VALUE_SHARE(all->savable_ns, busy_ns),
			 VALUE_TEXT(all->parts_ns[PART_NO_REQUEST] ? " without the time with no request" : "")));
	if (!report->time.has_waits)
		result_show_line(
			result,
			VALUE_TEXT("That leaves out waits for a CPU, which were not recorded and would shrink too."));
}

static int compare_sums(const void *left, const void *right)
{
	const struct startup_sum *a = left, *b = right;
	return (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns)
		       ?: strcmp(a->name ?: "", b->name ?: "")
		       ?: (int)(a->place ? a->place->index : 0) - (int)(b->place ? b->place->index : 0);
}

enum sum_table {
	SUMS_OF_JIT,
	SUMS_OF_LOADS,
	SUMS_OF_PLACES,
	SUMS_OF_WAITS
};

static void put_sums(const struct startup_report *report, const struct map *sums, enum sum_table which,
		     struct result *result)
{
	static const struct {
		const char *key;
		struct result_column columns[5];
	} tables[] = {
		[SUMS_OF_JIT] = { "jitByAssembly",
				  { { "timeMs", "JIT", 10 },
				    { "count", "Methods", 10 },
				    { "readyToRunSavesAtMostMs", "Savable", 10 },
				    { "assembly", "Assembly", 0 } } },
		[SUMS_OF_LOADS] = { "loadingByAssembly",
				    { { "timeMs", "Loading", 10 }, { "assembly", "Assembly", 0 } } },
		[SUMS_OF_PLACES] = { "byLine",
				     { { "timeMs", "Time", 10 },
				       { "jitMs", "JIT", 10 },
				       { "waitsMs", "Waits", 10 },
				       { "place", "Under the app's line", 0 } } },
		[SUMS_OF_WAITS] = { "waits",
				    { { "timeMs", "Waits", 10 }, { "for", "For", 10 }, { "place", "At", 0 } } },
	};
	CLEANUP(freep) struct startup_sum *rows = xcalloc(sums->count + 1, sizeof(*rows));
	size_t count = 0;
	const struct startup_sum *sum;
	MAP_FOR_EACH(sum, sums)
		if (sum->time_ns)
			rows[count++] = *sum;
	qsort(rows, count, sizeof(*rows), compare_sums);
	struct result_value *table = result_put(&result->root, tables[which].key, VALUE_LIST);
	for (sum = rows; sum < rows + MIN(count, MAX(report->top, LONGEST_DEFAULT_LIMIT)); sum++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		if (which != SUMS_OF_PLACES)
			result_put(row, which == SUMS_OF_WAITS ? "for" : "assembly", VALUE_TEXT(sum->name));
		result_put(row, "timeMs", VALUE_TIME(sum->time_ns));
		if (which == SUMS_OF_JIT) {
			result_put(row, "count", VALUE_COUNT(sum->count));
			result_put(row, "readyToRunSavesAtMostMs", VALUE_TIME(sum->savable_ns));
		} else if (which == SUMS_OF_PLACES) {
			result_put(row, "jitMs", VALUE_TIME(sum->jit_ns));
			result_put(row, "waitsMs", VALUE_TIME(sum->wait_ns));
		}
		if (which == SUMS_OF_PLACES || which == SUMS_OF_WAITS)
			result_put_place(row, sum->place);
	}
	table->number = count - table->item_count;
	result_show_table(result, table, tables[which].columns, report->top ?: DEFAULT_STARTUP_ROWS);
}

static void warn_of_limits(const struct startup_report *report, struct result *result)
{
	const struct startup_time *time = &report->time;
	const struct {
		bool is_recorded;
		const char *name;
	} sources[] = { { time->has_samples, "CPU samples" },
			{ time->has_waits, "waits" },
			{ time->has_compilations, "compilations" },
			{ time->has_loads, "assembly loads" } };
	struct result_value *missing = result_put(&result->root, "notRecorded", VALUE_LIST);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (!sources[i].is_recorded)
			result_put(missing, NULL, VALUE_TEXT(sources[i].name));
	if (missing->item_count)
		result_warn(result,
			    SENTENCE("Not recorded: {}. The division is rougher without them; --profile startup "
				     "records all.",
				     *missing));
	if (time->is_cut)
		result_warn(result, SENTENCE("Only the first {} are divided: there are too many events for more.",
					     since_exec(report, time->until_ns)));
	if (report->other_count)
		result_warn(result,
			    SENTENCE("Other .NET processes that started: {}. rec-trace processes lists them, and "
				     "--process chooses one.",
				     VALUE_COUNT(report->other_count)));
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)err;
	struct startup_report *report = state;
	struct startup_time *time = &report->time;
	trace_join_functions(scan->trace);
	put_milestones(report, result);
	startup_time_divide(time, report->phases, report->phase_count);
	warn_of_limits(report, result);
	put_phases(report, result);
	put_sums(report, &time->jit_by_assembly, SUMS_OF_JIT, result);
	put_sums(report, &time->by_place, SUMS_OF_PLACES, result);
	put_sums(report, &time->waits, SUMS_OF_WAITS, result);
	put_sums(report, &time->loads_by_assembly, SUMS_OF_LOADS, result);
	return 0;
}

static void release(void *state)
{
	startup_time_free(&((struct startup_report *)state)->time);
}

static const struct analysis_parameter parameters[] = {
	{ "ready", 0, PARAMETER_TEXT, "EVENT", "The event with which the app says that it is ready, if it has no host",
	  offsetof(struct startup_report, time.ready_event) },
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table (8); 0 for all",
	  offsetof(struct startup_report, top) },
	{ 0 },
};

const struct analysis startup_analysis = {
	.name = "startup",
	.description = "Divides a .NET process's time from exec to Main, to ready and to its first reply.",
	.parameters = parameters,
	.needs = NEED_CPU | NEED_JIT,
	.reads_requests = true,
	.state_size = sizeof(struct startup_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
