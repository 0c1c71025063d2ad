// Asks a trace all that the page shows. js/data.js describes the data.
#include "viewer/html.h"

#include "analysis/diff.h"
#include "viewer/document.h"
#include "viewer/intervals.h"
#include "viewer/reports.h"
#include "viewer/samples.h"
#include "viewer/sources.h"

#define MAX_PAGE_SIZE 19500000
#define MAX_ROUTES 24 // Each takes a scan.
#define ROUTE_ROWS 10

// Lets the samples share the analyses' scan.
struct gathering {
	const struct conversion *conversion;
	struct page_samples *samples;
	const char *route;
	struct page_intervals *calls; // Or NULL.
};

static void gather_metric(const struct gathering *gathering, struct trace_scan *scan, struct metric metric)
{
	if (metric.kind == METRIC_OFF_CPU && !gathering->route)
		page_samples_listen(gathering->samples, scan, &metric, NULL);
	metric.sets_idle_aside = true;
	page_samples_listen(gathering->samples, scan, &metric, gathering->route);
}

static int gather(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	const struct gathering *gathering = state;
	for (enum metric_kind kind = 0; kind < METRIC_EVENT; kind++) {
		struct metric metric;
		struct error ignored;
		if (metric_find(scan->trace, metric_info(kind)->name, &metric, &ignored) == 0)
			gather_metric(gathering, scan, metric);
	}
	if (gathering->conversion->metric.kind == METRIC_EVENT)
		gather_metric(gathering, scan, gathering->conversion->metric);
	if (gathering->calls)
		page_intervals_listen_to_calls(gathering->calls, scan);
	return 0;
}

// Writes the answers into the array of reports.
static int ask(struct page_questions *questions, struct gathering gathering, const struct trace_scope *scope,
	       struct json *json, struct error *err)
{
	static const struct analysis gatherer = { "samples", .state_size = sizeof(struct gathering), .begin = gather };
	*(struct gathering *)page_questions_add(questions, &gatherer, 0)->state = gathering;
	int rc = questions_answer(questions->items, questions->count, gathering.conversion->trace, scope, err);
	for (size_t i = 0; rc == 0 && i + 1 < questions->count; i++)
		page_report_write(&questions->items[i], gathering.route, json);
	return rc;
}

static bool has_route(const struct page_samples *samples, const char *route)
{
	for (size_t i = 0; i < samples->set_count; i++)
		if (samples->sets[i]->route == route)
			return true;
	return false;
}

// Under sampling, what belongs to a route is an estimate that only its scope can make.
static int ask_of_routes(const struct conversion *conversion, const struct page_questions *whole,
			 struct page_samples *samples, struct json *json, struct error *err)
{
	static const char *const verbs[] = { "requests", "spans", "calls", "locks" };
	const struct result *requests = page_questions_find(whole, "requests");
	const struct result_value *routes = requests ? result_get(&requests->root, "routes") : NULL;
	struct scope_options options = conversion->scope->options;
	if (!routes || options.route || options.trace_id)
		return 0;
	int rc = 0;
	for (size_t i = 0; rc == 0 && i < MIN(routes->item_count, (size_t)MAX_ROUTES); i++) {
		const char *method = result_get(routes->items[i], "method")->text;
		CLEANUP(freep)
		char *title = xasprintf("%s%s%s", method ?: "", method && *method ? " " : "",
					result_get(routes->items[i], "route")->text);
		options.route = trace_keep_text(conversion->trace, title);
		CLEANUP(trace_scope_free) struct trace_scope scope = { 0 };
		CLEANUP(page_questions_free) struct page_questions questions = { 0 };
		struct error ignored;
		if (has_route(samples, options.route) ||
		    trace_scope_resolve(&scope, conversion->trace, &options, &ignored) < 0)
			continue;
		for (size_t v = 0; v < ARRAY_SIZE(verbs); v++)
			if (page_questions_find(whole, verbs[v]))
				page_questions_add(&questions, analysis_find(verbs[v]), ROUTE_ROWS);
		rc = ask(&questions, (struct gathering){ conversion, samples, options.route, NULL }, &scope, json, err);
	}
	return rc;
}

static void put_tasks(const struct trace *trace, struct json *json)
{
	const struct trace_contents *contents = trace_contents(trace);
	json_begin_array(json, "processes");
	for (size_t i = 0; i < contents->process_count; i++) {
		json_begin_object(json, NULL);
		page_put_text(json, "name", trace_process_label(contents->processes[i]));
		json_unsigned(json, "pid", contents->processes[i]->pid);
		if (contents->processes[i]->host->label)
			page_put_text(json, "host", contents->processes[i]->host->label);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "threads");
	for (size_t i = 0; i < contents->thread_count; i++) {
		json_begin_object(json, NULL);
		page_put_text(json, "name", contents->threads[i]->name);
		json_unsigned(json, "tid", contents->threads[i]->tid);
		json_unsigned(json, "process", contents->threads[i]->process->index);
		json_end_object(json);
	}
	json_end_array(json);
}

// What the page's commands need in place of a file's name, and of times from its start.
static void put_set(const struct conversion *conversion, struct json *json)
{
	const struct trace_contents *contents = trace_contents(conversion->trace);
	if (!contents->is_set)
		return;
	const char *host = conversion->scope->options.host;
	json_begin_object(json, "set");
	page_put_text(json, "operands", contents->shell_words);
	page_put_text(json, "host", host ?: "");
	json_unsigned(json, "startUnixMs", contents->start_unix_ns / NS_PER_MS);
	json_unsigned(json, "startRestNs", contents->start_unix_ns % NS_PER_MS);
	json_end_object(json);
}

static void put_absent_metrics(const struct trace *trace, struct json *json)
{
	json_begin_array(json, "absentMetrics");
	for (enum metric_kind kind = 0; kind < METRIC_EVENT; kind++) {
		struct metric metric;
		struct error why;
		if (metric_find(trace, metric_info(kind)->name, &metric, &why) == 0)
			continue;
		json_begin_object(json, NULL);
		json_string(json, "metric", metric_info(kind)->name);
		page_put_text(json, "cause", why.cause);
		page_put_text(json, "remedy", why.remedy);
		json_end_object(json);
	}
	json_end_array(json);
}

static int put_intervals(const struct conversion *conversion, const struct page_questions *questions,
			 const struct page_intervals *calls, struct json *json, struct error *err)
{
	CLEANUP(page_intervals_free) struct page_intervals requests = { 0 }, spans = { 0 };
	page_intervals_add_requests(&requests, conversion->trace, conversion->scope);
	int rc = page_questions_find(questions, "spans")
			 ? page_intervals_add_spans(&spans, conversion->trace, conversion->scope, err)
			 : 0;
	json_begin_object(json, "intervals");
	page_intervals_write(&requests, json, "requests");
	page_intervals_write(&spans, json, "spans");
	page_intervals_write(calls, json, "calls");
	json_end_object(json);
	return rc;
}

// Ends the data with the samples, which get coarser until the page is small enough.
static void put_page(struct page_samples *samples, struct json *json, struct conversion_output *out)
{
	const struct json before = *json;
	size_t size = json->out->size;
	do {
		*json = before;
		json->out->size = size;
		out->pending.size = 0;
		page_samples_write(samples, json);
		json_end_object(json);
		page_document_write(json->out, &out->pending);
	} while (out->pending.size > MAX_PAGE_SIZE && page_samples_coarsen(samples));
}

// A page needs samples of the metric that the user named, or else any.
static int check_samples(const struct conversion *conversion, const struct page_samples *samples, struct error *err)
{
	for (size_t i = 0; i < samples->set_count; i++) {
		const struct sample_set *set = samples->sets[i];
		bool is_chosen = set->metric.kind == conversion->metric.kind && !set->route;
		if (is_chosen && conversion->metric.findings)
			*conversion->metric.findings = set->findings;
		if (set->count && (is_chosen || !conversion->is_metric_named))
			return 0;
	}
	return conversion->metric.name ? conversion_explain_emptiness(conversion, err) : 0;
}

static void put_heading(const struct conversion *conversion, struct json *json)
{
	json_begin_object(json, NULL);
	page_put_text(json, "title", conversion->title);
	page_put_text(json, "metric", conversion->metric.name ?: "cpu");
	page_put_text(json, "damage", trace_contents(conversion->trace)->warning ?: "");
}

int html_write(const struct conversion *conversion, struct conversion_output *out, struct error *err)
{
	const struct trace_scope *scope = conversion->scope;
	CLEANUP(buffer_free) struct buffer data = { 0 };
	CLEANUP(page_samples_free) struct page_samples samples;
	CLEANUP(page_questions_free) struct page_questions questions = { 0 };
	CLEANUP(page_intervals_free) struct page_intervals calls = { 0 };
	page_samples_init(&samples, scope->from_ns, scope->from_ns + trace_scope_duration_ns(scope, conversion->trace),
			  true);
	page_questions_add_all(&questions, conversion->trace, samples.slice_ns);

	struct json json = { .out = &data };
	put_heading(conversion, &json);
	json_begin_array(&json, "reports");
	int rc = ask(&questions, (struct gathering){ conversion, &samples, NULL, &calls }, scope, &json, err)
			 ?: check_samples(conversion, &samples, err)
			 ?: ask_of_routes(conversion, &questions, &samples, &json, err);
	json_end_array(&json);
	if (rc < 0 || (rc = put_intervals(conversion, &questions, &calls, &json, err)) < 0)
		return rc;
	put_tasks(conversion->trace, &json);
	put_set(conversion, &json);
	put_absent_metrics(conversion->trace, &json);
	page_samples_finish(&samples, NULL);
	if (conversion->sources)
		conversion->sources->found_count = page_sources_write(&samples.stacks, conversion->sources->fd, &json);
	put_page(&samples, &json, out);
	return 0;
}

static int gather_side(const struct conversion *side, const char *metric_name, struct page_samples *samples,
		       struct error *err)
{
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = side->trace, .scope = side->scope };
	struct metric metric;
	int rc = metric_find(side->trace, metric_name, &metric, err);
	if (rc < 0)
		return rc;
	metric.sets_idle_aside = true;
	page_samples_listen(samples, &scan, &metric, NULL);
	return trace_scan_run(&scan, err);
}

int html_write_comparison(const struct conversion *after, struct conversion_output *out, struct error *err)
{
	const struct conversion *before = after->baseline;
	struct question *diff = after->comparison;
	CLEANUP(buffer_free) struct buffer data = { 0 };
	CLEANUP(page_samples_free) struct page_samples samples;
	page_samples_init(&samples, 0, 1, false);
	const char *metric_name = result_get(&diff->result.root, "metric")->text;
	const struct counterparts *counterparts = diff_counterparts(diff);
	int rc = !counterparts ? 0 : gather_side(before, metric_name, &samples, err) ?: gather_side(after, metric_name, &samples, err);
	if (rc < 0)
		return rc;
	page_samples_finish(&samples, counterparts);

	struct json json = { .out = &data };
	CLEANUP(freep)
	char *title = before->trace == after->trace ? xasprintf("Two times of %s", before->title)
						    : xasprintf("From %s to %s", before->title, after->title);
	put_heading(&(struct conversion){ after->trace, .metric.name = metric_name, .title = title }, &json);
	json_bool(&json, "isComparison", true);
	json_begin_array(&json, "reports");
	page_report_write(diff, NULL, &json);
	json_end_array(&json);
	put_page(&samples, &json, out);
	return 0;
}
