#include "analysis/request_stats.h"

#include "trace/sampling.h"

// A duration, and the index of its route or target.
struct keyed_duration {
	uint64_t ns;
	uint32_t key;
	bool is_cut;
};

static int touch_request(void *context, const struct trace_event *event)
{
	struct request_stats *stats = context;
	const struct trace_request *request = trace_request_of(stats->time.trace, event);
	if (request)
		stats->is_touched[request->index] = true;
	return 0;
}

void request_stats_listen(struct request_stats *stats, struct trace_scan *scan, bool keeps_sites)
{
	request_time_listen(&stats->time, scan, keeps_sites);
	if (scan->scope->options.thread || scan->scope->options.activity || scan->scope->root) {
		stats->is_touched = xcalloc(trace_requests(scan->trace)->count + 1, sizeof(bool));
		trace_scan_add(scan, (struct trace_listener){ touch_request, stats, .follows_root = true,
							      .takes_file_order = true });
	}
}

static int compare_durations(const void *left, const void *right)
{
	const struct keyed_duration *a = left, *b = right;
	return (a->key > b->key) - (a->key < b->key) ?: (a->ns > b->ns) - (a->ns < b->ns) ?: a->is_cut - b->is_cut;
}

// Of the sorted durations that have the first one's key. As in Kaplan and Meier's estimate, one that was cut passes its
// weight on to the longer ones.
static struct duration_spread spread_of(const struct keyed_duration *durations, size_t left)
{
	size_t count = 1;
	while (count < left && durations[count].key == durations[0].key)
		count++;
	uint64_t max_ns = durations[count - 1].ns;
	struct duration_spread spread = { count, max_ns, max_ns, max_ns };
	double longer = 1, rounding = 1e-9;
	for (size_t i = 0; i < count && longer > 0.01 + rounding; i++) {
		if (durations[i].is_cut)
			continue;
		longer -= longer / (double)(count - i);
		spread.p50_ns = longer <= 0.5 + rounding ? MIN(spread.p50_ns, durations[i].ns) : spread.p50_ns;
		spread.p99_ns = longer <= 0.01 + rounding ? durations[i].ns : spread.p99_ns;
	}
	return spread;
}

static void select_requests(struct request_stats *stats, bool *is_selected)
{
	const struct trace_scope *scope = stats->time.scope;
	const struct trace_requests *all = trace_requests(stats->time.trace);
	CLEANUP(freep) bool *has_process = trace_scope_processes(scope, stats->time.trace);
	stats->requests = xcalloc(all->count + 1, sizeof(void *));
	for (size_t i = 0; i < all->count; i++) {
		const struct trace_request *request = &all->items[i];
		if (!has_process[request->route->process->index] || !trace_scope_has_request(scope, request) ||
		    request->end_ns < scope->from_ns || request->start_ns >= scope->to_ns ||
		    (stats->is_touched && !stats->is_touched[request->index]))
			continue;
		stats->began_before_count += request->began_before;
		is_selected[request->index] = !request->began_before;
		if (!request->began_before)
			stats->requests[stats->request_count++] = request;
	}
}

static int compare_routes(const void *left, const void *right)
{
	const struct route_stats *a = left, *b = right;
	return (a->account.total_ns < b->account.total_ns) - (a->account.total_ns > b->account.total_ns)
		       ?: (a->route->index > b->route->index) - (a->route->index < b->route->index);
}

static void sum_routes(struct request_stats *stats)
{
	CLEANUP(freep)
	uint32_t *numbers = xcalloc(trace_requests(stats->time.trace)->route_count + 1, sizeof(uint32_t));
	size_t capacity = 0;
	for (size_t i = 0; i < stats->request_count; i++) {
		const struct trace_request *request = stats->requests[i];
		uint32_t *number = &numbers[request->route->index];
		if (!*number) {
			*ARRAY_PUSH(stats->routes, stats->route_count, capacity) =
				(struct route_stats){ .route = request->route };
			*number = stats->route_count;
		}
		struct route_stats *route = &stats->routes[*number - 1];
		route->open_count += request->ending == REQUEST_OPEN;
		route->count += request->ending != REQUEST_OPEN;
		route->error_count += request->ending != REQUEST_OPEN && trace_request_has_failed(request);
		route->weight += request->weight;
		if (request->ending == REQUEST_END_UNKNOWN && !request->is_cut)
			stats->unknown_end_count++;
		else
			time_account_add(&route->account, &stats->time, request, NULL);
	}
	for (size_t i = 0; i < stats->route_count; i++) {
		time_account_settle(&stats->routes[i].account);
		stats->routes[i].weight /= (double)(stats->routes[i].count + stats->routes[i].open_count);
	}
	if (stats->route_count)
		qsort(stats->routes, stats->route_count, sizeof(*stats->routes), compare_routes);
}

static void add_call(struct target_stats *target, const struct request_time *time, const struct outgoing_call *call)
{
	uint64_t duration_ns = call->end_ns - call->start_ns, callee_ns = request_time_of_callee(time, call);
	target->target = call->target;
	target->count++;
	target->count_in_requests += call->request != NULL;
	target->open_count += call->ending == CALL_OPEN;
	if (call->ending == CALL_OPEN)
		target->longest_open_ns = MAX(target->longest_open_ns, duration_ns);
	target->cut_count += call->ending == CALL_CUT;
	target->weight += trace_sampling_factor(time->trace, NEED_REQUESTS, call->target->process, call->start_ns);
	target->total_ns += duration_ns;
	target->queue_ns += call->queue_ns;
	target->callee_ns += callee_ns;
	target->longest_callee_ns = MAX(target->longest_callee_ns, callee_ns);
	if (call->has_failed) {
		target->error_count++;
		target->error_ns += duration_ns;
		target->error_status = call->status;
	}
	if (callee_ns >= SLOW_CALL_NS) {
		target->slow_count++;
		target->slow_ns += callee_ns;
		target->very_slow_count += callee_ns >= VERY_SLOW_CALL_NS;
	}
	site_vote_add(&target->vote, call->site, callee_ns + 1);
}

static void add_groups(struct request_stats *stats)
{
	for (const struct route_stats *route = stats->routes; route && route < stats->routes + stats->route_count;
	     route++) {
		const struct call_group *group;
		MAP_FOR_EACH(group, &route->account.groups) {
			struct target_stats *target = &stats->targets[group->target->index];
			target->latency_ns += group->latency_ns;
			target->blocked_ns += group->blocked_ns;
			target->request_count += group->request_count;
			if (!target->heaviest_route || group->total_ns > target->heaviest_route_ns) {
				target->heaviest_route = route;
				target->heaviest_route_ns = group->total_ns;
			}
		}
	}
}

static int compare_targets(const void *left, const void *right)
{
	const struct target_stats *a = left, *b = right;
	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns)
		       ?: (a->target->index > b->target->index) - (a->target->index < b->target->index);
}

static void sum_targets(struct request_stats *stats, const bool *is_selected)
{
	const struct outgoing_calls *calls = &stats->time.calls;
	stats->targets = xcalloc(calls->targets.count + 1, sizeof(*stats->targets));
	CLEANUP(freep) struct keyed_duration *durations = xcalloc(calls->count + 1, sizeof(*durations));
	size_t duration_count = 0;
	for (size_t i = 0; i < calls->count; i++) {
		const struct outgoing_call *call = &calls->items[i];
		if (!(call->request ? is_selected[call->request->index] : call->is_in_scope))
			continue;
		add_call(&stats->targets[call->target->index], &stats->time, call);
		stats->unknown_call_count += call->ending == CALL_END_UNKNOWN;
		if (call->ending == CALL_ENDED || call->ending == CALL_CUT)
			durations[duration_count++] =
				(struct keyed_duration){ call->end_ns - call->start_ns, call->target->index,
							 call->ending == CALL_CUT };
	}
	qsort(durations, duration_count, sizeof(*durations), compare_durations);
	for (size_t i = 0; i < duration_count;) {
		struct target_stats *target = &stats->targets[durations[i].key];
		target->duration = spread_of(&durations[i], duration_count - i);
		i += target->duration.count;
	}
	add_groups(stats);
	for (size_t i = 0; i < calls->targets.count; i++) {
		if (!stats->targets[i].count)
			continue;
		stats->targets[i].weight /= (double)stats->targets[i].count;
		stats->targets[stats->target_count++] = stats->targets[i];
	}
	qsort(stats->targets, stats->target_count, sizeof(*stats->targets), compare_targets);
}

void request_stats_find_latencies(struct request_stats *stats)
{
	CLEANUP(freep) uint32_t *places = xcalloc(trace_requests(stats->time.trace)->route_count + 1, sizeof(uint32_t));
	for (size_t i = 0; i < stats->route_count; i++)
		places[stats->routes[i].route->index] = i;
	CLEANUP(freep) struct keyed_duration *durations = xcalloc(stats->request_count + 1, sizeof(*durations));
	size_t count = 0;
	for (size_t i = 0; i < stats->request_count; i++) {
		const struct trace_request *request = stats->requests[i];
		if (request->ending == REQUEST_ENDED || request->is_cut)
			durations[count++] = (struct keyed_duration){ request->end_ns - request->start_ns,
								      places[request->route->index], request->is_cut };
	}
	qsort(durations, count, sizeof(*durations), compare_durations);
	for (size_t i = 0; i < count;) {
		struct route_stats *route = &stats->routes[durations[i].key];
		route->latency = spread_of(&durations[i], count - i);
		i += route->latency.count;
	}
}

void request_stats_finish(struct request_stats *stats)
{
	CLEANUP(freep) bool *is_selected = xcalloc(trace_requests(stats->time.trace)->count + 1, sizeof(bool));
	request_time_finish(&stats->time);
	select_requests(stats, is_selected);
	sum_routes(stats);
	sum_targets(stats, is_selected);
}

void request_stats_free(struct request_stats *stats)
{
	request_time_free(&stats->time);
	for (size_t i = 0; i < stats->route_count; i++)
		time_account_free(&stats->routes[i].account);
	free(stats->routes);
	free(stats->targets);
	free(stats->requests);
	free(stats->is_touched);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	((struct request_stats *)state)->time.shares_lines = true;
	request_stats_listen(state, scan, false);
	return 0;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)scan, (void)result, (void)err;
	request_stats_finish(state);
	return 0;
}

static void release(void *state)
{
	request_stats_free(state);
}

const struct analysis request_stats_analysis = {
	.name = "request-stats",
	.needs = REQUEST_STATS_NEEDS,
	.state_size = sizeof(struct request_stats),
	.begin = begin,
	.finish = finish,
	.release = release,
};
