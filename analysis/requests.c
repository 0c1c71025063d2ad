// requests: latency and CPU by route, where the time went, the outgoing calls, and the slowest and the open requests.
#include "analysis/command.h"
#include "analysis/pods.h"
#include "analysis/request_stats.h"
#include "analysis/request_values.h"
#include "trace/functions.h"

#define DEFAULT_REQUEST_ROWS 5 // In text. JSON has DEFAULT_ROW_LIMIT.
#define DEFAULT_JSON_ROUTES 200
#define DEFAULT_STEP_ROWS 50

static const struct {
	const char *key, *name, *words;
} parts[PART_COUNT] = {
	[PART_CPU] = { "cpuMs", "cpu", "On a CPU" },
	[PART_GC] = { "gcMs", "gc", "In GC pauses" },
	[PART_CPU_WAIT] = { "cpuWaitMs", "cpu-wait", "Waiting for a CPU" },
	[PART_THREAD_POOL] = { "threadPoolMs", "thread-pool", "Waiting for a pool thread (inferred)" },
	[PART_LOCK] = { "lockMs", "lock", "Waiting for a lock" },
	[PART_TASK] = { "taskMs", "task", "Blocked on a task" },
	[PART_HTTP] = { "httpMs", "http", "In HTTP calls" },
	[PART_SQL] = { "sqlMs", "sql", "In SQL commands" },
	[PART_OTHER_WAIT] = { "otherWaitMs", "other-wait", "Blocked otherwise, as in a sleep or on a file" },
	[PART_UNEXPLAINED] = { "unexplainedMs", "unexplained",
			       "Not explained, such as an await of a delay or a semaphore" },
};

struct requests_report {
	size_t top;
	bool has_steps;
	struct request_stats stats;
	const struct trace_scan *scan;
	bool is_recorded[PART_COUNT];
	bool has_several_processes;
};

static size_t row_limit(const struct requests_report *report)
{
	return report->top ?: DEFAULT_ROW_LIMIT;
}

static void learn_what_is_recorded(struct requests_report *report)
{
	const struct request_time *time = &report->stats.time;
	static const unsigned needs[PART_COUNT] = { [PART_GC] = NEED_GC,
						    [PART_LOCK] = NEED_CONTENTION,
						    [PART_HTTP] = NEED_HTTP_CALLS,
						    [PART_SQL] = NEED_SQL_CALLS };
	bool *is_recorded = report->is_recorded;
	for (size_t part = 0; part < PART_COUNT; part++)
		is_recorded[part] =
			needs[part] ? trace_scope_recorded(time->trace, needs[part], time->scope) == RECORDED_YES
				    : time->has_waits;
	is_recorded[PART_CPU] = time->has_cpu;
	is_recorded[PART_LOCK] |= time->has_waits;
	is_recorded[PART_UNEXPLAINED] = true;
}

static struct result_value cpu_value(const struct requests_report *report, const struct time_account *account)
{
	return report->stats.time.has_cpu ? VALUE_TIME(account->cpu_ns) : VALUE_NULL;
}

static void put_parts(const struct requests_report *report, struct result_value *record, const uint64_t *ns)
{
	struct result_value *time = result_put(record, "time", VALUE_RECORD);
	for (size_t part = 0; part < PART_COUNT; part++)
		result_put(time, parts[part].key,
			   ns[part] || report->is_recorded[part] ? VALUE_TIME(ns[part]) : VALUE_NULL);
}

static void put_title(const struct requests_report *report, struct result_value *record, struct result_value title,
		      const struct trace_process *process)
{
	result_put_text_only(record, "title",
			     report->has_several_processes
				     ? SENTENCE("{}  in {} ({})", title, VALUE_TEXT(trace_process_label(process)),
						VALUE_PID(process))
				     : title);
}

// Adds the target and the line, and a title of both.
static void put_target(const struct requests_report *report, struct result_value *record,
		       const struct call_target *target, const struct trace_stack *site)
{
	result_put(record, "kind", VALUE_TEXT(parts[target->kind == CALL_HTTP ? PART_HTTP : PART_SQL].name));
	result_put(record, "target", VALUE_TEXT(target->title));
	result_put(record, "server", VALUE_TEXT(target->server));
	result_put_site(record, site);
	CLEANUP(buffer_free) struct buffer title = { 0 };
	put_short_target(&title, target);
	put_site_text(&title, "  at ", site);
	put_title(report, record, VALUE_TEXT(buffer_string(&title)), target->process);
}

static int compare_groups(const void *left, const void *right)
{
	const struct call_group *a = *(struct call_group *const *)left, *b = *(struct call_group *const *)right;
	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns)
		       ?: (a->target->index > b->target->index) - (a->target->index < b->target->index);
}

static void add_sums(struct time_account *sums, const struct time_account *account, double weight)
{
	sums->request_count += weighted(account->request_count, weight);
	sums->cpu_ns += weighted(account->cpu_ns, weight);
	sums->sample_count += account->sample_count;
	for (size_t part = 0; part < PART_COUNT; part++) {
		sums->parts[part] += weighted(account->parts[part], weight);
		sums->total_ns += weighted(account->parts[part], weight);
	}
}

static void put_account(const struct requests_report *report, struct result_value *record,
			const struct time_account *account, double weight)
{
	struct time_account sums = { 0 };
	add_sums(&sums, account, weight);
	result_put(record, "totalMs", VALUE_TIME(sums.total_ns));
	result_put(record, "cpuMs", cpu_value(report, &sums));
	put_parts(report, record, sums.parts);
	CLEANUP(freep) const struct call_group **groups = xcalloc(account->groups.count + 1, sizeof(void *));
	size_t count = 0;
	const struct call_group *group;
	MAP_FOR_EACH(group, &account->groups)
		groups[count++] = group;
	qsort(groups, count, sizeof(void *), compare_groups);
	struct result_value *list = result_put(record, "calls", VALUE_LIST);
	for (size_t i = 0; i < MIN(count, row_limit(report)); i++) {
		struct result_value *row = result_put(list, NULL, VALUE_RECORD);
		put_target(report, row, groups[i]->target, groups[i]->vote.site);
		result_put(row, "count", VALUE_COUNT(weighted(groups[i]->count, weight)));
		result_put(row, "errors", VALUE_COUNT(weighted(groups[i]->error_count, weight)));
		result_put(row, "mostInOneRequest", VALUE_COUNT(groups[i]->most_in_request));
		result_put(row, "totalMs", VALUE_TIME(weighted(groups[i]->total_ns, weight)));
		result_put(row, "connectionWaitMs", VALUE_TIME(weighted(groups[i]->queue_ns, weight)));
		result_put(row, "latencyMs", VALUE_TIME(weighted(groups[i]->latency_ns, weight)));
	}
}

static void put_routes(const struct requests_report *report, struct result *result)
{
	static const struct result_column columns[] = { { "count", "Count", 8 }, { "errors", "Errors", 7 },
							{ "p50Ms", "p50", 9 },	 { "p99Ms", "p99", 9 },
							{ "maxMs", "Max", 9 },	 { "cpuMs", "CPU", 9 },
							{ "title", "Route", 0 }, { 0 } };
	const struct request_stats *stats = &report->stats;
	struct result_value *table = result_put(&result->root, "routes", VALUE_LIST);
	for (size_t i = 0; i < MIN(stats->route_count, report->top ?: DEFAULT_JSON_ROUTES); i++) {
		const struct route_stats *route = &stats->routes[i];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "route", VALUE_TEXT(route->route->pattern));
		result_put(row, "method", VALUE_TEXT(route->route->method));
		result_put(row, "pid", VALUE_PID(route->route->process));
		result_put_pod(row, &route->route->process->pod);
		result_put(row, "count", VALUE_COUNT(weighted(route->count, route->weight)));
		result_put(row, "errors", VALUE_COUNT(weighted(route->error_count, route->weight)));
		result_put(row, "open", VALUE_COUNT(route->open_count));
		result_put_spread(row, &route->latency);
		put_account(report, row, &route->account, route->weight);
		put_title(report, row, VALUE_TEXT(route->route->title), route->route->process);
	}
	table->number = stats->route_count - table->item_count;
	result_show_table(result, table, columns, row_limit(report));
}

static void show_parts(struct result *result, const struct time_account *all)
{
	static const struct result_column columns[] = { { "share", "Share", 8 },
							{ "total", "In all", 10 },
							{ "each", "A request", 10 },
							{ "title", "Where the time went", 0 },
							{ 0 } };
	struct result_value *table = result_put_text_only(&result->root, "parts", VALUE_LIST);
	for (size_t part = 0; part < PART_COUNT; part++) {
		if (!all->parts[part])
			continue;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "share", VALUE_SHARE(all->parts[part], all->total_ns));
		result_put(row, "total", VALUE_TIME(all->parts[part]));
		result_put(row, "each", VALUE_TIME(all->parts[part] / MAX(all->request_count, UINT64_C(1))));
		result_put(row, "title", VALUE_TEXT(parts[part].words));
	}
	result_show_table(result, table, columns, SIZE_MAX);
}

static void warn_of_waits(struct result *result, const struct target_stats *target)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	put_short_target(&text, target->target);
	struct result_value title = VALUE_TEXT(buffer_string(&text));
	if (target->queue_ns > target->total_ns / 10 && target->queue_ns >= SLOW_CALL_NS)
		result_warn(result, SENTENCE("{} waited {} of its time for a connection.", title,
					     VALUE_SHARE(target->queue_ns, target->total_ns)));
	if (target->blocked_ns > target->latency_ns / 10 && target->blocked_ns >= SLOW_CALL_NS)
		result_warn(result, SENTENCE("A thread was blocked on a task for {} of the time in {}.",
					     VALUE_SHARE(target->blocked_ns, target->latency_ns), title));
}

static void put_calls(const struct requests_report *report, struct result *result, uint64_t request_ns)
{
	static const struct result_column columns[] = {
		{ "share", "Share", 8 },   { "each", "A request", 10 },	    { "count", "Count", 8 },
		{ "errors", "Errors", 7 }, { "totalMs", "In all", 9 },	    { "p50Ms", "p50", 9 },
		{ "p99Ms", "p99", 9 },	   { "title", "Outgoing call", 0 }, { 0 }
	};
	const struct request_stats *stats = &report->stats;
	struct result_value *table = result_put(&result->root, "calls", VALUE_LIST);
	for (size_t i = 0; i < MIN(stats->target_count, row_limit(report)); i++) {
		const struct target_stats *target = &stats->targets[i];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		put_target(report, row, target->target, target->vote.site);
		result_put(row, "pid", VALUE_PID(target->target->process));
		result_put(row, "count", VALUE_COUNT(weighted(target->count, target->weight)));
		result_put(row, "errors", VALUE_COUNT(weighted(target->error_count, target->weight)));
		result_put(row, "open", VALUE_COUNT(target->open_count));
		result_put(row, "requests", VALUE_COUNT(weighted(target->request_count, target->weight)));
		result_put_spread(row, &target->duration);
		result_put(row, "totalMs", VALUE_TIME(weighted(target->total_ns, target->weight)));
		result_put(row, "connectionWaitMs", VALUE_TIME(weighted(target->queue_ns, target->weight)));
		result_put(row, "calleeMs", VALUE_TIME(weighted(target->callee_ns, target->weight)));
		result_put(row, "latencyMs", VALUE_TIME(weighted(target->latency_ns, target->weight)));
		if (target->request_count) {
			double each = (double)target->count_in_requests / target->request_count;
			result_put_text_only(row, "share",
					     VALUE_SHARE(weighted(target->latency_ns, target->weight), request_ns));
			result_put_text_only(row, "each", SENTENCE("{} x", VALUE_REAL_NUMBER(each)));
		}
		result_put(row, "blockedMs", VALUE_TIME(weighted(target->blocked_ns, target->weight)));
		warn_of_waits(result, target);
	}
	table->number = stats->target_count - table->item_count;
	result_show_table(result, table, request_ns ? columns : columns + 2, SIZE_MAX);
}

static const struct result_column step_columns[] = {
	{ "startMs", "After", 9 }, { "totalMs", "Took", 9 }, { "times", "Times", 6 }, { "title", "Step", 0 }, { 0 }
};

static struct result_value *put_steps(struct result_value *record, const struct trace_request *request,
				      const struct time_steps *steps, size_t shown_count)
{
	struct result_value *table = result_put(record, "steps", VALUE_LIST);
	for (size_t i = 0; i < MIN(steps->count, shown_count); i++) {
		const struct time_step *step = &steps->items[i];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "kind", VALUE_TEXT(parts[step->part].name));
		result_put(row, "target", VALUE_TEXT(step->target ? step->target->title : NULL));
		result_put(row, "startMs", VALUE_TIME(step->from_ns - request->start_ns));
		result_put(row, "endMs", VALUE_TIME(step->to_ns - request->start_ns));
		result_put(row, "totalMs", VALUE_TIME(step->total_ns));
		result_put(row, "count", VALUE_COUNT(step->count));
		result_put_site(row, step->site);
		CLEANUP(buffer_free) struct buffer title = { 0 };
		if (step->target) {
			put_short_target(&title, step->target);
			result_put_text_only(row, "times", VALUE_COUNT(step->count));
		} else {
			buffer_text(&title, step->part == PART_UNEXPLAINED ? "Not explained" : parts[step->part].words);
		}
		put_site_text(&title, "  at ", step->site);
		result_put_text_only(row, "title", VALUE_TEXT(buffer_string(&title)));
	}
	table->number = steps->count - table->item_count;
	return table;
}

static const char *exception_name(const struct trace_request *request)
{
	return !request->exception ? "" : *request->exception ? request->exception : "an exception";
}

// The requests to one route that one type of exception left.
struct route_failure {
	const struct trace_request *first;
	double count;
};

static int compare_failures(const void *left, const void *right)
{
	const struct route_failure *a = *(struct route_failure *const *)left,
				   *b = *(struct route_failure *const *)right;
	return (a->count < b->count) - (a->count > b->count) ?: (a->first > b->first) - (a->first < b->first);
}

static void put_exceptions(const struct requests_report *report, struct result *result)
{
	static const struct result_column columns[] = { { "count", "Count", 8 },
							{ "title", "Unhandled exception", 0 },
							{ 0 } };
	const struct request_stats *stats = &report->stats;
	CLEANUP(map_free_with_values) struct map by_key = { 0 };
	CLEANUP(freep) struct route_failure **failures = NULL;
	size_t count = 0, capacity = 0;
	for (size_t i = 0; i < stats->request_count; i++) {
		const struct trace_request *request = stats->requests[i];
		if (!request->exception)
			continue;
		uint64_t key =
			hash_pair(request->route->index, *request->exception ? (uintptr_t)request->exception : 0);
		struct route_failure *failure = map_find_or_add(&by_key, key, sizeof(*failure));
		if (!failure->first)
			*ARRAY_PUSH(failures, count, capacity) = failure;
		failure->first = failure->first ?: request;
		failure->count += request->weight;
	}
	if (count)
		qsort(failures, count, sizeof(void *), compare_failures);
	struct result_value *table = result_put(&result->root, "exceptions", VALUE_LIST);
	for (size_t i = 0; i < MIN(count, row_limit(report)); i++) {
		const struct trace_request *first = failures[i]->first;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "route", VALUE_TEXT(first->route->pattern));
		result_put(row, "method", VALUE_TEXT(first->route->method));
		result_put(row, "pid", VALUE_PID(first->route->process));
		result_put(row, "count", VALUE_COUNT(weighted(1, failures[i]->count)));
		result_put(row, "exception", VALUE_TEXT(first->exception));
		result_put(row, "message", VALUE_TEXT(first->exception_message));
		put_title(report, row,
			  SENTENCE("{} threw {}{}{}", VALUE_TEXT(first->route->title),
				   VALUE_TEXT(exception_name(first)), VALUE_TEXT(*first->exception_message ? ": " : ""),
				   VALUE_TEXT(first->exception_message)),
			  first->route->process);
	}
	table->number = count - table->item_count;
	result_show_table(result, table, columns, SIZE_MAX);
}

// Returns the part that took longest.
static enum time_part put_request(struct requests_report *report, struct result_value *row,
				  const struct trace_request *request, struct time_steps *steps)
{
	struct trace_id_text id = trace_request_id_text(request);
	CLEANUP(time_account_free) struct time_account account = { 0 };
	time_account_add(&account, &report->stats.time, request, steps);
	time_account_settle(&account);
	enum time_part longest = PART_UNEXPLAINED;
	for (size_t part = 0; part < PART_COUNT; part++)
		longest = account.parts[part] > account.parts[longest] ? part : longest;

	result_put(row, "traceId", VALUE_TEXT(request->has_trace_id ? id.text : NULL));
	result_put(row, "route", VALUE_TEXT(request->route->pattern));
	result_put(row, "method", VALUE_TEXT(request->route->method));
	result_put(row, "path", VALUE_TEXT(request->path));
	result_put(row, "pid", VALUE_PID(request->route->process));
	result_put(row, "status", request->status ? VALUE_INTEGER(request->status) : VALUE_NULL);
	result_put(row, "exception", VALUE_TEXT(request->exception));
	result_put(row, "startMs", VALUE_TIME(request->start_ns));
	result_put(row, "durationMs", VALUE_TIME(account.total_ns));
	result_put(row, "cut", VALUE_TRUTH(request->is_cut));
	put_account(report, row, &account, 1);
	result_put_text_only(row, "most", VALUE_TEXT(parts[longest].name));
	put_title(report, row,
		  SENTENCE("{} {}{}{}{}", VALUE_TEXT(request->route->method), VALUE_TEXT(request->path),
			   VALUE_TEXT(request->exception ? ", threw " : ""), VALUE_TEXT(exception_name(request)),
			   VALUE_TEXT(request->is_cut ? ", until the sampling paused" : "")),
		  request->route->process);
	return longest;
}

static int compare_requests(const void *left, const void *right)
{
	const struct trace_request *a = *(struct trace_request *const *)left,
				   *b = *(struct trace_request *const *)right;
	uint64_t a_ns = a->end_ns - a->start_ns, b_ns = b->end_ns - b->start_ns;
	return (a_ns < b_ns) - (a_ns > b_ns) ?: (a->index > b->index) - (a->index < b->index);
}

// The command that shows the stacks behind a request's longest part.
static char *command_for_stacks(const struct requests_report *report, enum time_part part)
{
	bool is_wait = part == PART_LOCK || part == PART_TASK || part == PART_OTHER_WAIT;
	if (is_wait)
		return NEXT_COMMAND(report->scan, "report", "-m",
				    report->stats.time.has_waits ? "off-cpu" : "contention", "--lines");
	if (part == PART_HTTP || part == PART_SQL)
		return NEXT_COMMAND(report->scan, "events", "--stacks", "--event", "Start");
	return NEXT_COMMAND(report->scan, "report", "--lines");
}

// The longest of the requests that ended so. Under --trace-id the first one gets its steps, unless another has.
static void put_requests(struct requests_report *report, struct result *result, enum request_ending ending)
{
	bool is_open = ending == REQUEST_OPEN;
	const struct result_column columns[] = { { "durationMs", is_open ? "So far" : "Latency", 9 },
						 { "startMs", "Began at", 9 },
						 { "status", "Status", 7 },
						 { "most", "Mostly", 12 },
						 { "traceId", "Trace id", 33 },
						 { "title", is_open ? "Open at the end" : "Slowest requests", 0 },
						 { 0 } };
	const struct request_stats *stats = &report->stats;
	CLEANUP(freep) const struct trace_request **requests = xcalloc(stats->request_count + 1, sizeof(void *));
	size_t count = 0;
	for (size_t i = 0; i < stats->request_count; i++)
		if ((stats->requests[i]->is_cut ? REQUEST_ENDED : stats->requests[i]->ending) == ending)
			requests[count++] = stats->requests[i];
	qsort(requests, count, sizeof(void *), compare_requests);

	struct result_value *table = result_put(&result->root, is_open ? "open" : "slowest", VALUE_LIST);
	bool is_first = count && !result_get(&result->root, "next");
	CLEANUP(freep) char *next = NULL;
	struct result_value *shown_steps = NULL;
	for (size_t i = 0; i < MIN(count, row_limit(report)); i++) {
		bool is_explained = i == 0 && is_first && report->scan->scope->options.trace_id;
		bool has_steps = is_explained || report->has_steps;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD), *put = NULL;
		struct time_steps steps = { 0 };
		enum time_part longest = put_request(report, row, requests[i], has_steps ? &steps : NULL);
		if (has_steps)
			put = put_steps(row, requests[i], &steps, MAX(report->top, (size_t)DEFAULT_STEP_ROWS));
		free(steps.items);
		if (is_explained) {
			next = command_for_stacks(report, longest);
			shown_steps = put;
		}
	}
	table->number = count - table->item_count;
	result_show_table(result, table, columns, report->top ?: DEFAULT_REQUEST_ROWS);
	if (shown_steps)
		result_show_table(result, shown_steps, step_columns, report->top ?: DEFAULT_STEP_ROWS);
	else if (is_first && requests[0]->has_trace_id)
		next = NEXT_COMMAND(report->scan, "requests", "--trace-id", trace_request_id_text(requests[0]).text);
	if (next)
		result_put(&result->root, "next", VALUE_TEXT(next));
}

static void put_warnings(const struct requests_report *report, struct result *result)
{
	const struct request_stats *stats = &report->stats;
	CLEANUP(buffer_free) struct buffer missing = { 0 };
	static const struct {
		enum time_part part;
		const char *words;
	} sources[] = { { PART_CPU, "CPU time by request" },
			{ PART_GC, "GC pauses" },
			{ PART_TASK, "waits of threads" },
			{ PART_HTTP, "HTTP calls" },
			{ PART_SQL, "SQL commands" } };
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (!report->is_recorded[sources[i].part])
			buffer_printf(&missing, "%s%s", missing.size ? ", " : "", sources[i].words);
	if (missing.size && stats->request_count)
		result_warn(result, SENTENCE("Not recorded, and so part of what is not explained: {}. --profile triage "
					     "records all of it.",
					     VALUE_TEXT(buffer_string(&missing))));
	if (!stats->request_count &&
	    trace_scope_recorded(stats->time.trace, NEED_REQUESTS, stats->time.scope) != RECORDED_YES)
		result_warn(result,
			    VALUE_TEXT("Incoming requests were not recorded. --profile requests records them."));
	if (trace_requests(stats->time.trace)->has_shared_ids && !stats->time.scope->has_request)
		result_warn(result, VALUE_TEXT(SHARED_IDS_WARNING));
	if (stats->unknown_end_count)
		result_warn(result,
			    SENTENCE("Requests that are counted but have no time, since their ends were lost or "
				     "cannot be told apart: {}.",
				     VALUE_COUNT(stats->unknown_end_count)));
	if (stats->unknown_call_count)
		result_warn(result, SENTENCE("Calls that are counted but have no time, since their ends were lost or "
					     "cannot be told apart: {}. --profile requests gives each an id.",
					     VALUE_COUNT(stats->unknown_call_count)));
	uint64_t left_out = trace_requests(stats->time.trace)->left_out_count + stats->time.calls.left_out_count +
			    stats->time.left_out_count;
	if (left_out)
		result_warn(result, SENTENCE("The trace is too long for this report, which leaves out its last {} "
					     "requests, calls and samples.",
					     VALUE_COUNT(left_out)));
}

static void put_totals(struct requests_report *report, struct result *result, struct time_account *all)
{
	const struct request_stats *stats = &report->stats;
	uint64_t count = 0, error_count = 0, open_count = 0, call_count = 0;
	const struct trace_process *first = stats->route_count	  ? stats->routes[0].route->process
					    : stats->target_count ? stats->targets[0].target->process
								  : NULL;
	for (const struct route_stats *route = stats->routes; route && route < stats->routes + stats->route_count;
	     route++) {
		count += weighted(route->count, route->weight);
		error_count += weighted(route->error_count, route->weight);
		open_count += route->open_count;
		add_sums(all, &route->account, route->weight);
		report->has_several_processes |= route->route->process != first;
	}
	for (size_t i = 0; i < stats->target_count; i++) {
		call_count += weighted(stats->targets[i].count, stats->targets[i].weight);
		report->has_several_processes |= stats->targets[i].target->process != first;
	}
	struct result_value *root = &result->root;
	result_put(root, "count", VALUE_COUNT(count));
	result_put(root, "errors", VALUE_COUNT(error_count));
	result_put(root, "openCount", VALUE_COUNT(open_count));
	result_put(root, "beganBeforeCount", VALUE_COUNT(stats->began_before_count));
	result_put(root, "callCount", VALUE_COUNT(call_count));
	result_put(root, "totalMs", VALUE_TIME(all->total_ns));
	result_put(root, "cpuMs", cpu_value(report, all));
	result_put(root, "cpuSamples", VALUE_COUNT(all->sample_count));
	put_parts(report, root, all->parts);
	result_show_line(result, SENTENCE("Requests: {}, failed: {}, open at the end: {}. Outgoing calls: {}.",
					  VALUE_COUNT(count), VALUE_COUNT(error_count), VALUE_COUNT(open_count),
					  VALUE_COUNT(call_count)));
	if (stats->began_before_count)
		result_show_line(result, SENTENCE("Requests that began before the recording are left out: {}.",
						  VALUE_COUNT(stats->began_before_count)));
	if (!stats->request_count && call_count)
		result_rests_on(result, call_count, "calls", ENOUGH_SAMPLES);
	else
		result_rests_on(result, stats->request_count, "requests",
				report->scan->scope->options.trace_id ? 0 : ENOUGH_SAMPLES);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct requests_report *report = state;
	request_stats_listen(&report->stats, scan, report->has_steps || scan->scope->options.trace_id);
	return 0;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)err;
	struct requests_report *report = state;
	report->scan = scan;
	request_stats_finish(&report->stats);
	request_stats_find_latencies(&report->stats);
	trace_join_functions(scan->trace);
	learn_what_is_recorded(report);
	struct time_account all = { 0 };
	put_totals(report, result, &all);
	put_warnings(report, result);
	put_routes(report, result);
	put_exceptions(report, result);
	show_parts(result, &all);
	put_calls(report, result, all.total_ns);
	put_requests(report, result, REQUEST_ENDED);
	put_requests(report, result, REQUEST_OPEN);
	const struct result_value *next = result_get(&result->root, "next");
	if (next) {
		result_show_line(result, VALUE_TEXT(""));
		result_show_line(
			result,
			SENTENCE("{}: {}",
				 VALUE_TEXT(scan->scope->options.trace_id ? "Its stacks" : "The slowest, step by step"),
				 *next));
	} else {
		result_put(&result->root, "next", VALUE_NULL);
	}
	return 0;
}

static void release(void *state)
{
	request_stats_free(&((struct requests_report *)state)->stats);
}

static const struct analysis_parameter parameters[] = {
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table; 0 for all",
	  offsetof(struct requests_report, top) },
	{ "steps", 0, PARAMETER_FLAG, NULL, "With --json, the steps of each listed request",
	  offsetof(struct requests_report, has_steps) },
	{ 0 },
};

const struct analysis requests_analysis = {
	.name = "requests",
	.description = "Shows requests by route, where their time went, and their HTTP calls and SQL commands.",
	.parameters = parameters,
	.needs = REQUEST_STATS_NEEDS,
	.state_size = sizeof(struct requests_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
