// Requests repeat one query or HTTP call many times, where one call could fetch it all: the "N+1" problem.
#include "analysis/diagnosis/rule.h"
#include "analysis/request_stats.h"
#include "analysis/request_values.h"
#include "trace/functions.h"

#define MAX_FINDINGS 2 // For a process.
#define FEWEST_REQUESTS 3
#define HIGH_CALLS 20 // In each of those requests; or fewer, if they take this long.
#define HIGH_TIME_NS (50 * NS_PER_MS)
#define FLOOD_CALLS 100 // In a single request.

struct repetition {
	const struct route_stats *route;
	const struct call_group *group;
};

// The nearest other method of the app that the line was called from, which may hold the loop.
static const struct trace_stack *outer_site(const struct trace_stack *site)
{
	const struct trace_stack *outer = site;
	while (outer && trace_stack_function(outer) == trace_stack_function(site))
		outer = stack_app_caller(outer->caller);
	return outer;
}

static void add_finding(struct diagnosis *diagnosis, const struct route_stats *route, const struct call_group *group)
{
	uint64_t requests = group->repeats.request_count, whole_count = requests - group->repeats.cut_count;
	// A request that sampling or the trace's end cut short gives only a lower bound.
	bool is_cut = group->repeats.cut_count > whole_count;
	bool has_cut_early = group->cut_early.request_count;
	uint64_t calls_each = is_cut ? group->repeats.call_count / requests
				     : (group->repeats.call_count - group->repeats.cut_call_count) / whole_count;
	// Each further call also waits for a pool thread and a CPU again.
	uint64_t ns = MAX(group->repeats.latency_ns, MIN(group->repeats.serial_ns, group->repeats.request_ns));
	CLEANUP(buffer_free) struct buffer text = { 0 };
	put_short_target(&text, group->target);
	struct finding *finding = diagnosis_add(
		diagnosis, route->route->process->key, weighted(ns - ns / calls_each, route->weight),
		SENTENCE(
			"A request for {} repeats one {} {}{} times: {}. One call for all the items would save most of "
			"that time.",
			VALUE_TEXT(route->route->title),
			VALUE_TEXT(group->target->kind == CALL_HTTP ? "HTTP call" : "SQL command"),
			VALUE_TEXT(is_cut ? "at least " : ""), VALUE_COUNT(calls_each),
			VALUE_TEXT(buffer_string(&text))));
	// Calls that overlap cost a request little, however many there are.
	bool is_serial = 3 * ns >= group->repeats.total_ns;
	bool fills_cut_requests = is_cut && ns >= group->repeats.request_ns / 4 * 3;
	finding->is_high =
		(requests >= FEWEST_REQUESTS || calls_each >= FLOOD_CALLS) &&
		(calls_each >= HIGH_CALLS || (is_serial && (ns / requests >= HIGH_TIME_NS || fills_cut_requests)));
	finding->place = group->vote.site ? group->vote.site->frame : NULL;
	finding_add_evidence(finding, SENTENCE("These calls take {} of such a request's time, at {} each.",
					       VALUE_SHARE(ns, group->repeats.request_ns),
					       VALUE_TIME(group->repeats.total_ns / group->repeats.call_count)));
	finding_add_evidence(
		finding,
		SENTENCE("{} of the route's {} recorded request{s} made {} calls or more, and one was seen to make {}.",
			 VALUE_COUNT(requests), VALUE_COUNT(route->account.request_count),
			 VALUE_COUNT(has_cut_early ? MANY_CUT_CALLS : MANY_CALLS),
			 VALUE_COUNT(group->most_in_request)));
	if (is_cut)
		finding_add_evidence(finding, SENTENCE("{} of those went on after their recording stopped. --profile "
						       "triage,requests records them whole.",
						       VALUE_COUNT(group->repeats.cut_count)));
	const struct trace_stack *outer = outer_site(group->vote.site);
	if (outer && !frame_is_generated(outer->frame)) {
		text.size = 0;
		put_site_text(&text, "", outer);
		finding_add_evidence(
			finding, SENTENCE("The line's method is called from {}.", VALUE_TEXT(buffer_string(&text))));
	}
	finding_set_next(finding, "requests", "--route", route->route->title, NULL);
}

static int compare_repetitions(const void *left, const void *right)
{
	const struct repetition *a = left, *b = right;
	uint64_t a_ns = a->group->repeats.latency_ns, b_ns = b->group->repeats.latency_ns;
	return (a_ns < b_ns) - (a_ns > b_ns) ?: (a->route > b->route) - (a->route < b->route)
	       ?: (int)a->group->target->index - (int)b->group->target->index;
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct request_stats *stats = inputs[0]->state;
	const struct trace *trace = stats->time.trace;
	if (trace_scope_recorded(trace, NEED_REQUESTS, stats->time.scope) != RECORDED_YES ||
	    trace_scope_recorded(trace, NEED_HTTP_CALLS | NEED_SQL_CALLS, stats->time.scope) != RECORDED_YES) {
		diagnosis_not_checked(diagnosis, VALUE_TEXT("Requests and their outgoing calls were not both recorded. "
							    "Record again with --profile triage."));
		return;
	}
	trace_join_functions(trace);
	CLEANUP(freep) struct repetition *found = NULL;
	size_t count = 0, capacity = 0;
	for (const struct route_stats *route = stats->routes; route && route < stats->routes + stats->route_count;
	     route++) {
		const struct call_group *group;
		MAP_FOR_EACH(group, &route->account.groups)
			if (group->repeats.request_count && group->repeats.total_ns >= group->repeats.request_ns / 10)
				*ARRAY_PUSH(found, count, capacity) = (struct repetition){ route, group };
	}
	if (count)
		qsort(found, count, sizeof(*found), compare_repetitions);
	CLEANUP(freep) unsigned *finding_counts = xcalloc(trace_contents(trace)->process_count + 1, sizeof(unsigned));
	for (size_t i = 0; i < count; i++)
		if (finding_counts[found[i].route->route->process->index]++ < MAX_FINDINGS)
			add_finding(diagnosis, found[i].route, found[i].group);
}

const struct diagnosis_rule many_calls_rule = { FINDING_MANY_CALLS,
						{ { .analysis = &request_stats_analysis } },
						check };
