#include "analysis/request_time.h"

#include "base/time_units.h"

#define MAX_STRETCHES 2000000
#define LEAST_POOL_DELAY_NS (2 * NS_PER_MS) // A shorter one cannot be told from the work of resuming.
#define STEP_LOOK_BACK 16

// A wait of a request's thread, or for PART_CPU a sample.
struct thread_stretch {
	uint64_t from_ns, to_ns;
	uint64_t weight; // More than its length if it stands for waits that were not recorded.
	const struct trace_stack *site;
	uint32_t earlier;
	enum time_part part;
};

// A call or a wait begins or ends, or a sample was taken.
struct time_edge {
	uint64_t time_ns;
	uint64_t weight;	  // Of a sample.
	struct call_group *group; // Of a call.
	enum time_part part;
	int change;
	bool is_awaited; // Of a call: the pool completes it.
};

// What a call that was open all along would have got so far. A call's own share is the difference between its ends.
struct call_shares {
	uint64_t latency_ns, cpu_ns, blocked_ns;
};

struct sweep {
	struct time_account *account;
	const struct request_time *time;
	const struct trace_process *process;
	struct time_steps *steps;
	int open[PART_COUNT];
	int awaited_calls;
	struct call_shares shares;
};

void site_vote_add(struct site_vote *vote, const struct trace_stack *site, uint64_t weight)
{
	if (!site)
		return;
	if (vote->site && vote->site->frame == site->frame)
		*vote = (struct site_vote){ site, vote->lead + weight };
	else if (vote->site && vote->lead >= weight)
		vote->lead -= weight;
	else
		*vote = (struct site_vote){ site, weight - vote->lead };
}

static void add_stretch(struct request_time *time, const struct trace_request *request, const struct trace_stack *stack,
			struct thread_stretch stretch)
{
	if (!stretch.weight || !request || !trace_scope_has_request(time->scope, request))
		return;
	if (time->stretch_count == MAX_STRETCHES) {
		time->left_out_count++;
		return;
	}
	stretch.site = time->keeps_sites ? stack_app_caller(stack) : NULL;
	stretch.earlier = time->last_stretch[request->index];
	*ARRAY_PUSH(time->stretches, time->stretch_count, time->stretch_capacity) = stretch;
	time->last_stretch[request->index] = time->stretch_count;
}

static void take_sample(void *context, const struct trace_sample *sample)
{
	struct request_time *time = context;
	time->period_ns = sample->weight;
	outgoing_calls_note_sample(&time->calls, sample);
	add_stretch(time, trace_request_of(time->trace, sample->event), sample->stack,
		    (struct thread_stretch){ sample->time_ns - MIN(sample->weight, sample->time_ns), sample->time_ns,
					     sample->weight, .part = PART_CPU });
}

static enum time_part part_of_wait(enum wait_purpose purpose)
{
	switch (purpose) {
	case PURPOSE_LOCK:
		return PART_LOCK;
	case PURPOSE_TASK:
		return PART_TASK;
	case PURPOSE_GC:
		return PART_GC;
	case PURPOSE_NO_CPU:
	case PURPOSE_THROTTLED:
		return PART_CPU_WAIT;
	default:
		return PART_OTHER_WAIT;
	}
}

static void take_wait(void *context, const struct trace_sample *wait)
{
	struct request_time *time = context;
	outgoing_calls_note_wait(&time->calls, wait);
	process_delays_note_wait(&time->delays, wait);
	// A thread that has gone idle may still carry the context of its last request.
	if (wait->purpose == PURPOSE_IDLE)
		return;
	uint64_t woken_ns = trace_sample_woken_ns(wait);
	add_stretch(time, wait->request, wait->stack,
		    (struct thread_stretch){ trace_sample_start_ns(wait), woken_ns, wait->weight - wait->runnable_ns,
					     .part = part_of_wait(wait->purpose) });
	add_stretch(time, wait->request, wait->stack,
		    (struct thread_stretch){ woken_ns, wait->time_ns, wait->runnable_ns, .part = PART_CPU_WAIT });
}

static void take_contention(void *context, const struct trace_sample *wait)
{
	add_stretch(
		context, wait->request, wait->stack,
		(struct thread_stretch){ trace_sample_start_ns(wait), wait->time_ns, wait->weight, .part = PART_LOCK });
}

// False if the trace does not have the metric.
static bool listen_to(struct request_time *time, struct trace_scan *scan, const char *name, trace_sample_visitor *visit)
{
	struct metric metric;
	struct error ignored;
	if (metric_find(scan->trace, name, &metric, &ignored) < 0 || metric_is_wall_clock(scan->trace, &metric))
		return false;
	metric.detail = time->keeps_sites || time->shares_lines ? STACK_OF_LINES : STACK_OF_FUNCTIONS;
	metric.ignores_scope = true;
	metric.in_time_order = true;
	metric_listen(scan, &metric, visit, time);
	return true;
}

void request_time_listen(struct request_time *time, struct trace_scan *scan, bool keeps_sites)
{
	const struct trace_requests *requests = trace_requests(scan->trace);
	time->trace = scan->trace;
	time->scope = scan->scope;
	time->keeps_sites = keeps_sites;
	time->last_stretch = xcalloc(requests->count + 1, sizeof(uint32_t));
	time->last_call = xcalloc(requests->count + 1, sizeof(uint32_t));
	outgoing_calls_listen(&time->calls, scan);
	process_delays_listen(&time->delays, scan);
	time->has_cpu = listen_to(time, scan, "cpu", take_sample) && requests->has_samples;
	time->has_waits = listen_to(time, scan, "off-cpu", take_wait) && requests->has_samples;
	if (!time->has_waits)
		listen_to(time, scan, "contention", take_contention);
}

static bool completes_on_pool(const struct request_time *time, const struct outgoing_call *call)
{
	return call->stop_thread && !call->is_synchronous && time->delays.is_pool_thread[call->stop_thread->index];
}

void request_time_finish(struct request_time *time)
{
	time->earlier_call = xcalloc(time->calls.count + 1, sizeof(uint32_t));
	for (size_t i = 0; i < time->calls.count; i++) {
		const struct outgoing_call *call = &time->calls.items[i];
		if (completes_on_pool(time, call))
			process_delays_note_completion(&time->delays, call->target->process, call->start_ns,
						       call->end_ns);
		if (call->request) {
			time->earlier_call[i] = time->last_call[call->request->index];
			time->last_call[call->request->index] = i + 1;
		}
	}
	process_delays_finish(&time->delays);
}

void request_time_free(struct request_time *time)
{
	outgoing_calls_free(&time->calls);
	process_delays_free(&time->delays);
	free(time->stretches);
	free(time->last_stretch);
	free(time->last_call);
	free(time->earlier_call);
	free(time->edges);
}

static bool needs_pool(const struct request_time *time, const struct outgoing_call *call)
{
	return completes_on_pool(time, call) || (call->ending == CALL_OPEN && !call->is_synchronous);
}

static struct pool_delay pool_delay_of(const struct request_time *time, const struct outgoing_call *call)
{
	return process_delays_in_pool(&time->delays, call->target->process,
				      needs_pool(time, call) ? call->start_ns : call->end_ns, call->end_ns,
				      LEAST_POOL_DELAY_NS);
}

// A time, divided by the first stall that holds for each moment.
struct stalled_time {
	uint64_t ns[STALL_KIND_COUNT];
	uint64_t running_ns;
};

static struct stalled_time stalled_time_of(const struct request_time *time, const struct trace_process *process,
					   uint64_t from_ns, uint64_t to_ns, bool is_await)
{
	struct stalled_time stalled = { .running_ns = to_ns - from_ns };
	for (size_t kind = 0; kind < (is_await ? STALL_KIND_COUNT : STALL_POOL); kind++) {
		uint64_t ns = process_delays_stalled_ns(&time->delays, process, kind, from_ns, to_ns);
		stalled.ns[kind] = MIN(ns, stalled.running_ns);
		stalled.running_ns -= stalled.ns[kind];
	}
	return stalled;
}

uint64_t request_time_of_callee(const struct request_time *time, const struct outgoing_call *call)
{
	return stalled_time_of(time, call->target->process, call->start_ns, pool_delay_of(time, call).queued_ns,
			       needs_pool(time, call))
		.running_ns;
}

static void add_step(struct time_steps *steps, struct time_step step)
{
	if (steps && (step.total_ns || step.target))
		*ARRAY_PUSH(steps->items, steps->count, steps->capacity) = step;
}

static void add_edge(struct request_time *time, struct time_edge edge)
{
	*ARRAY_PUSH(time->edges, time->edge_count, time->edge_capacity) = edge;
}

// Adds both edges of the part of an interval that lies within the request.
static void add_interval(struct request_time *time, const struct trace_request *request, struct time_edge edge,
			 uint64_t from_ns, uint64_t to_ns)
{
	from_ns = MAX(from_ns, request->start_ns);
	to_ns = MIN(to_ns, request->end_ns);
	for (edge.change = 1; from_ns < to_ns && edge.change >= -1; edge.change -= 2) {
		edge.time_ns = edge.change > 0 ? from_ns : to_ns;
		add_edge(time, edge);
	}
}

static void add_stretches(struct time_account *account, struct request_time *time, const struct trace_request *request,
			  struct time_steps *steps)
{
	for (uint32_t number = time->last_stretch[request->index]; number;) {
		const struct thread_stretch *stretch = &time->stretches[number - 1];
		number = stretch->earlier;
		uint64_t from_ns = stretch->from_ns;
		if (stretch->part == PART_CPU) {
			account->cpu_ns += stretch->weight;
			account->sample_count++;
		}
		if (stretch->to_ns < request->start_ns || from_ns >= request->end_ns)
			continue;
		if (stretch->part != PART_CPU) {
			add_interval(time, request, (struct time_edge){ .part = stretch->part }, from_ns,
				     stretch->to_ns);
			account->sampled[stretch->part] +=
				stretch->weight - MIN(stretch->to_ns - from_ns, stretch->weight);
		} else if (stretch->to_ns <= request->end_ns) {
			add_edge(time, (struct time_edge){ stretch->to_ns, stretch->weight, .part = PART_CPU });
		}
		from_ns = MAX(from_ns, request->start_ns);
		uint64_t to_ns = MIN(stretch->to_ns, request->end_ns);
		if (stretch->part != PART_GC)
			add_step(steps, (struct time_step){ stretch->part, from_ns, to_ns, to_ns - from_ns, 1,
							    .site = stretch->site });
	}
}

static struct call_group *group_of(struct time_account *account, const struct call_target *target)
{
	struct call_group *group = map_find_or_add(&account->groups, target->index, sizeof(*group));
	group->target = target;
	return group;
}

static void add_calls(struct time_account *account, struct request_time *time, const struct trace_request *request,
		      struct time_steps *steps)
{
	for (uint32_t number = time->last_call[request->index]; number; number = time->earlier_call[number - 1]) {
		const struct outgoing_call *call = &time->calls.items[number - 1];
		struct call_group *group = group_of(account, call->target);
		uint64_t duration_ns = call->end_ns - call->start_ns;
		// The last call comes first.
		uint64_t until_ns = group->count_in_request ? MIN(call->end_ns, group->next_start_ns) : call->end_ns;
		group->serial_in_request_ns += until_ns - MIN(call->start_ns, until_ns);
		group->next_start_ns = call->start_ns;
		group->count_in_request++;
		group->total_in_request_ns += duration_ns;
		group->error_count += call->has_failed;
		group->queue_ns += call->queue_ns;
		site_vote_add(&group->vote, call->site, duration_ns + 1);

		enum time_part part = call->target->kind == CALL_HTTP ? PART_HTTP : PART_SQL;
		struct pool_delay delay = pool_delay_of(time, call);
		add_interval(time, request,
			     (struct time_edge){ .group = group, .part = part, .is_awaited = needs_pool(time, call) },
			     call->start_ns, delay.queued_ns);
		add_interval(time, request, (struct time_edge){ .part = PART_CPU_WAIT }, delay.queued_ns,
			     delay.worker_ns);
		add_interval(time, request, (struct time_edge){ .part = PART_THREAD_POOL }, delay.worker_ns,
			     call->end_ns);
		add_step(steps, (struct time_step){ part, call->start_ns, delay.queued_ns,
						    delay.queued_ns - call->start_ns, 1, call->target, call->site });
		add_step(steps, (struct time_step){ PART_CPU_WAIT, delay.queued_ns, delay.worker_ns,
						    delay.worker_ns - delay.queued_ns, .count = 1 });
	}
}

// Gives the time in which the process stood still to its causes, and returns the rest.
static uint64_t charge_stalls(struct sweep *sweep, uint64_t from_ns, uint64_t to_ns, bool is_await)
{
	static const enum time_part causes[STALL_KIND_COUNT] = {
		[STALL_GC] = PART_GC, [STALL_THROTTLED] = PART_CPU_WAIT, [STALL_POOL] = PART_THREAD_POOL
	};
	struct stalled_time stalled = stalled_time_of(sweep->time, sweep->process, from_ns, to_ns, is_await);
	for (size_t kind = 0; kind < STALL_KIND_COUNT; kind++) {
		sweep->account->parts[causes[kind]] += stalled.ns[kind];
		if (kind != STALL_THROTTLED)
			add_step(sweep->steps,
				 (struct time_step){ causes[kind], from_ns, to_ns, stalled.ns[kind], .count = 1 });
	}
	return stalled.running_ns;
}

static void charge_with_step(struct sweep *sweep, enum time_part part, uint64_t from_ns, uint64_t to_ns, bool is_await)
{
	uint64_t ns = charge_stalls(sweep, from_ns, to_ns, is_await);
	sweep->account->parts[part] += ns;
	add_step(sweep->steps, (struct time_step){ part, from_ns, to_ns, ns, .count = 1 });
}

// No thread is known to work for the request, and it has no call open. A sample that ends the time covers its last
// part.
static void charge_gap(struct sweep *sweep, uint64_t from_ns, uint64_t to_ns, uint64_t sample_ns)
{
	const struct request_time *time = sweep->time;
	uint64_t work_ns = to_ns - MIN(sample_ns, to_ns - from_ns);
	// Work that the samples have missed must not pass for a wait.
	uint64_t least_ns = time->has_cpu && time->has_waits ? LEAST_POOL_DELAY_NS + 3 * time->period_ns : UINT64_MAX;
	struct pool_delay delay = process_delays_in_pool(&time->delays, sweep->process, from_ns, to_ns, least_ns);
	uint64_t queued_ns = MIN(delay.queued_ns, work_ns), worker_ns = MIN(delay.worker_ns, work_ns);
	charge_with_step(sweep, PART_UNEXPLAINED, from_ns, queued_ns, to_ns - from_ns >= least_ns);
	if (queued_ns < work_ns) {
		charge_with_step(sweep, PART_CPU_WAIT, queued_ns, worker_ns, false);
		charge_with_step(sweep, PART_THREAD_POOL, worker_ns, work_ns, false);
	}
	if (work_ns < to_ns)
		charge_stalls(sweep, work_ns, to_ns, false);
}

// Charges the time up to an edge.
static void charge(struct sweep *sweep, uint64_t from_ns, const struct time_edge *edge)
{
	static const enum time_part precedence[] = { PART_GC,  PART_CPU_WAIT,	 PART_LOCK, PART_HTTP,
						     PART_SQL, PART_THREAD_POOL, PART_TASK, PART_OTHER_WAIT };
	enum time_part part = PART_UNEXPLAINED;
	for (size_t i = ARRAY_SIZE(precedence); i--;)
		part = sweep->open[precedence[i]] ? precedence[i] : part;
	if (part == PART_HTTP || part == PART_SQL) {
		int calls = sweep->open[PART_HTTP] + sweep->open[PART_SQL];
		bool is_await = sweep->awaited_calls == calls;
		uint64_t share_ns = charge_stalls(sweep, from_ns, edge->time_ns, is_await) / calls;
		sweep->shares.latency_ns += share_ns;
		sweep->shares.blocked_ns += sweep->open[PART_TASK] ? share_ns : 0;
		sweep->shares.cpu_ns += edge->weight / calls;
		return;
	}
	sweep->account->sampled[PART_CPU] += edge->weight;
	if (part == PART_UNEXPLAINED)
		charge_gap(sweep, from_ns, edge->time_ns, edge->weight);
	else if (part == PART_THREAD_POOL)
		charge_with_step(sweep, part, from_ns, edge->time_ns, false);
	else
		sweep->account->parts[part] += charge_stalls(sweep, from_ns, edge->time_ns, false);
}

static int compare_edges(const void *left, const void *right)
{
	const struct time_edge *a = left, *b = right;
	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns) ?: abs(a->change) - abs(b->change);
}

static void sweep_edges(struct sweep *sweep, const struct trace_request *request)
{
	const struct request_time *time = sweep->time;
	qsort(time->edges, time->edge_count, sizeof(*time->edges), compare_edges);
	for (size_t i = 0; i < time->edge_count; i++) {
		const struct time_edge *edge = &time->edges[i];
		uint64_t from_ns = i ? edge[-1].time_ns : request->start_ns;
		if (from_ns < edge->time_ns || edge->weight)
			charge(sweep, from_ns, edge);
		sweep->open[edge->part] += edge->change;
		sweep->awaited_calls += edge->is_awaited * edge->change;
		if (!edge->group)
			continue;
		// These wrap below zero at a call's start, and come back at its end.
		uint64_t sign = -(int64_t)edge->change;
		edge->group->latency_in_request_ns += sign * sweep->shares.latency_ns;
		edge->group->cpu_ns += sign * sweep->shares.cpu_ns;
		edge->group->blocked_ns += sign * sweep->shares.blocked_ns;
	}
}

static void add_repeats(struct call_repeats *sum, const struct call_repeats *more)
{
	sum->request_count += more->request_count;
	sum->request_ns += more->request_ns;
	sum->call_count += more->call_count;
	sum->latency_ns += more->latency_ns;
	sum->total_ns += more->total_ns;
	sum->serial_ns += more->serial_ns;
	sum->cut_count += more->cut_count;
	sum->cut_call_count += more->cut_call_count;
}

static void close_groups(struct time_account *account, const struct request_time *time,
			 const struct trace_request *request)
{
	for (uint32_t number = time->last_call[request->index]; number; number = time->earlier_call[number - 1]) {
		struct call_group *group = group_of(account, time->calls.items[number - 1].target);
		if (!group->count_in_request)
			continue;
		group->request_count++;
		group->count += group->count_in_request;
		group->total_ns += group->total_in_request_ns;
		group->latency_ns += group->latency_in_request_ns;
		group->most_in_request = MAX(group->most_in_request, group->count_in_request);
		bool is_cut = request->ending != REQUEST_ENDED;
		struct call_repeats own = { 1,
					    request->end_ns - request->start_ns,
					    group->count_in_request,
					    group->latency_in_request_ns,
					    group->total_in_request_ns,
					    group->serial_in_request_ns,
					    is_cut,
					    .cut_call_count = is_cut ? group->count_in_request : 0 };
		if (own.call_count >= MANY_CALLS)
			add_repeats(&group->repeats, &own);
		else if (!is_cut)
			group->few_calls_count++;
		else if (own.call_count >= MANY_CUT_CALLS && own.serial_ns >= own.request_ns / 4 * 3)
			add_repeats(&group->cut_early, &own);
		group->serial_in_request_ns = 0;
		group->count_in_request = group->latency_in_request_ns = group->total_in_request_ns = 0;
	}
}

static int compare_steps(const void *left, const void *right)
{
	const struct time_step *a = left, *b = right;
	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns) ?: (int)a->part - (int)b->part;
}

static bool steps_are_alike(const struct time_step *a, const struct time_step *b)
{
	return a->part == b->part && a->target == b->target &&
	       (a->site && b->site ? a->site->frame == b->site->frame : a->target || a->site == b->site);
}

// A step joins one like it that ended shortly before, so a loop gives one step for each thing that it does.
static void join_steps(struct time_steps *steps, uint64_t latency_ns)
{
	if (!steps->count)
		return;
	qsort(steps->items, steps->count, sizeof(*steps->items), compare_steps);
	size_t count = 0;
	for (size_t i = 0; i < steps->count; i++) {
		struct time_step step = steps->items[i], *like = NULL;
		for (size_t j = count; j > count - MIN(count, (size_t)STEP_LOOK_BACK) && !like; j--)
			if (steps_are_alike(&steps->items[j - 1], &step) &&
			    step.from_ns <= steps->items[j - 1].to_ns + latency_ns / 20)
				like = &steps->items[j - 1];
		if (!like) {
			steps->items[count++] = step;
			continue;
		}
		like->to_ns = MAX(like->to_ns, step.to_ns);
		like->total_ns += step.total_ns;
		like->count++;
		like->site = like->site ?: step.site;
	}
	steps->count = 0;
	for (size_t i = 0; i < count; i++)
		if (steps->items[i].target || steps->items[i].total_ns >= latency_ns / 100)
			steps->items[steps->count++] = steps->items[i];
}

void time_account_add(struct time_account *account, struct request_time *time, const struct trace_request *request,
		      struct time_steps *steps)
{
	account->request_count++;
	account->total_ns += request->end_ns - request->start_ns;
	time->edge_count = 0;
	add_stretches(account, time, request, steps);
	add_calls(account, time, request, steps);
	add_edge(time, (struct time_edge){ request->end_ns, .part = PART_UNEXPLAINED });
	struct sweep sweep = { account, time, request->route->process, .steps = steps };
	sweep_edges(&sweep, request);
	close_groups(account, time, request);
	if (steps)
		join_steps(steps, request->end_ns - request->start_ns);
}

void time_account_settle(struct time_account *account)
{
	uint64_t *parts = account->parts;
	struct call_group *group;
	MAP_FOR_EACH(group, &account->groups) {
		if (group->few_calls_count > group->repeats.request_count)
			group->cut_early = (struct call_repeats){ 0 };
		add_repeats(&group->repeats, &group->cut_early);
		group->cpu_ns = MIN(group->cpu_ns, group->latency_ns);
		group->latency_ns -= group->cpu_ns;
		group->blocked_ns = MIN(group->blocked_ns, group->latency_ns);
		parts[PART_CPU] += group->cpu_ns;
		parts[group->target->kind == CALL_HTTP ? PART_HTTP : PART_SQL] += group->latency_ns;
	}
	parts[PART_UNEXPLAINED] = account->total_ns;
	for (size_t part = 0; part < PART_UNEXPLAINED; part++)
		parts[PART_UNEXPLAINED] -= parts[part];
	for (size_t part = 0; part < PART_UNEXPLAINED; part++) {
		uint64_t ns = MIN(account->sampled[part], parts[PART_UNEXPLAINED]);
		parts[part] += ns;
		parts[PART_UNEXPLAINED] -= ns;
	}
}

void time_account_free(struct time_account *account)
{
	map_free_with_values(&account->groups);
}
