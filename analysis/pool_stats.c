#include "analysis/pool_stats.h"

#include <math.h>

#include "base/text.h"
#include "trace/functions.h"

const char *pool_reason_name(enum pool_reason reason)
{
	static const char *const names[POOL_REASON_COUNT] = { "Warmup",	      "Initializing",	"RandomMove",
							      "ClimbingMove", "ChangePoint",	"Stabilizing",
							      "Starvation",   "ThreadTimedOut", "CooperativeBlocking",
							      "Undefined" };
	return names[reason];
}

enum wait_purpose pool_blocker_purpose(const struct place_sum *blocker)
{
	enum wait_purpose purpose = PURPOSE_COUNT - 1;
	while (purpose && wait_purpose_name(purpose) != blocker->label)
		purpose--;
	return purpose;
}

const char *pool_blocker_words(const struct place_sum *blocker)
{
	enum wait_purpose purpose = pool_blocker_purpose(blocker);
	return purpose == PURPOSE_OTHER ? "blocked" : wait_purpose_description(purpose);
}

static struct thread_pool *pool_of(struct pool_stats *stats, const struct trace_process *process)
{
	struct thread_pool **pool = &stats->pools[process->index];
	if (!*pool) {
		*pool = xmalloc(sizeof(**pool));
		**pool = (struct thread_pool){ process,
					       .threads = series_create(&stats->grid, SERIES_LEVEL),
					       .counted_threads = series_create(&stats->grid, SERIES_LEVEL),
					       .blocked_threads = series_create(&stats->grid, SERIES_RATE),
					       .queue = series_create(&stats->grid, SERIES_LEVEL),
					       .completed = series_create(&stats->grid, SERIES_LEVEL),
					       .forced = series_create(&stats->grid, SERIES_RATE) };
	}
	return *pool;
}

static void note_worker(struct pool_stats *stats, const struct trace_thread *thread)
{
	pool_of(stats, thread->process)->thread_count += !stats->is_worker[thread->index];
	stats->is_worker[thread->index] = true;
}

static void note_wait(void *context, const struct trace_sample *wait)
{
	struct pool_stats *stats = context;
	if (!wait->marks.on_pool_thread)
		return;
	note_worker(stats, wait->thread);
	// More threads would not help with what stops them all.
	if (wait->purpose == PURPOSE_IDLE || wait->purpose == PURPOSE_GC || wait->purpose == PURPOSE_NO_CPU ||
	    wait->purpose == PURPOSE_THROTTLED)
		return;
	struct thread_pool *pool = pool_of(stats, wait->thread->process);
	sample_sum_add(&pool->blocked, sample_sum_of(wait));
	pool->purpose_ns[wait->purpose] += wait->weight;
	series_add_span(&pool->blocked_threads, wait->time_ns - wait->length_ns, wait->time_ns,
			(double)wait->weight / MAX(wait->length_ns, 1));
	struct trace_sample labelled = *wait;
	labelled.label = wait_purpose_name(wait->purpose);
	stack_sums_add(&stats->stacks, &labelled);
}

static void note_adjustment(struct thread_pool *pool, const struct trace_event *event)
{
	uint64_t reason = trace_event_number(event, "Reason");
	struct pool_adjustment adjustment = { event->time_ns, trace_event_number(event, "NewWorkerThreadCount"),
					      MIN(reason, POOL_OTHER_REASON) };
	pool->lowest_goal = pool->adjustment_count++ ? MIN(pool->lowest_goal, adjustment.threads) : adjustment.threads;
	pool->highest_goal = MAX(pool->highest_goal, adjustment.threads);
	pool->reason_counts[adjustment.reason]++;
	if (reason == POOL_STARVATION || reason == POOL_COOPERATIVE_BLOCKING)
		series_add(&pool->forced, event->time_ns, 1);
	if (pool->kept_count < POOL_MAX_ADJUSTMENTS)
		*ARRAY_PUSH(pool->adjustments, pool->kept_count, pool->kept_capacity) = adjustment;
}

// The event tells how many threads there are with the change, and so how many there were before it.
static void note_start_or_stop(struct thread_pool *pool, const struct trace_event *event, bool is_start,
			       bool is_in_scope)
{
	uint32_t count = trace_event_number(event, "ActiveWorkerThreadCount");
	uint32_t before = pool->level ?: is_start ? count - (count > 0) : count + 1;
	series_add_span(&pool->threads, pool->level_since_ns, MAX(event->time_ns, pool->level_since_ns), before);
	pool->level = count;
	pool->level_since_ns = event->time_ns;
	pool->started_count += is_in_scope && is_start;
	pool->stopped_count += is_in_scope && !is_start;
}

static void note_counter(struct pool_stats *stats, const struct trace_event *event)
{
	struct counter_reading *reading = &stats->reading;
	if (!counter_reading_parse(reading, &event->description->schema, event->payload) ||
	    !text_starts_with(buffer_string(&reading->name), "threadpool-"))
		return;
	const char *name = buffer_string(&reading->name) + strlen("threadpool-");
	struct thread_pool *pool = pool_of(stats, event->thread->process);
	struct series *series = strcmp(name, "queue-length") == 0	     ? &pool->queue
				: strcmp(name, "completed-items-count") == 0 ? &pool->completed
				: strcmp(name, "thread-count") == 0	     ? &pool->counted_threads
									     : NULL;
	if (series)
		series_add_span(series, event->time_ns - MIN(reading->interval_ns, event->time_ns), event->time_ns,
				reading->value);
}

static int note_event(void *context, const struct trace_event *event)
{
	struct pool_stats *stats = context;
	if (!stats->has_process[event->thread->process->index])
		return 0;
	if (event->type->role != ROLE_POOL_CHANGE) {
		note_counter(stats, event);
		return 0;
	}
	struct thread_pool *pool = pool_of(stats, event->thread->process);
	bool is_in_scope = trace_scope_has_time(stats->scan->scope, event->time_ns);
	const char *step = strrchr(event->type->name, '/');
	if (!step) {
		pool->min_threads = trace_event_number(event, "MinWorkerThreads");
		pool->max_threads = trace_event_number(event, "MaxWorkerThreads");
	} else if (strcmp(step, "/Adjustment") != 0) {
		note_start_or_stop(pool, event, strcmp(step, "/Start") == 0, is_in_scope);
	} else if (is_in_scope) {
		note_adjustment(pool, event);
	}
	return 0;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct pool_stats *stats = state;
	const struct trace_contents *contents = trace_contents(scan->trace);
	stats->scan = scan;
	stats->grid = time_grid_of_scope(scan->scope, scan->trace, stats->interval_ns);
	if (stats->grid.count > GRID_MAX_INTERVALS)
		return error_say(err, ERROR_INPUT, -ERANGE, "--interval gives more than %d intervals: make it longer",
				 GRID_MAX_INTERVALS);
	stats->process_count = contents->process_count;
	stats->pools = xcalloc(contents->process_count + 1, sizeof(void *));
	stats->has_process = trace_scope_processes(scan->scope, scan->trace);
	stats->is_worker = xcalloc(contents->thread_count + 1, sizeof(bool));
	stats->types = xcalloc(contents->type_count + 1, sizeof(bool));
	for (size_t i = 0; i < contents->type_count; i++)
		stats->types[i] = contents->types[i]->role == ROLE_POOL_CHANGE ||
				  strcmp(contents->types[i]->full_name, "System.Runtime/" COUNTER_EVENT_NAME) == 0;
	trace_scan_add(scan, (struct trace_listener){ note_event, stats, .types = stats->types, .takes_all_times = true,
						      .takes_all_threads = true });
	stats->knows_waits =
		trace_scope_recorded(scan->trace, NEED_WAITS | NEED_WAIT_HANDLES, scan->scope) == RECORDED_YES;
	stats->stacks.grouping = GROUP_BY_PROCESS;
	enum metric_kind kind = trace_has_role(scan->trace, ROLE_SWITCH_IN) ? METRIC_OFF_CPU : METRIC_WAIT;
	metric_listen(scan, &(struct metric){ kind, .detail = STACK_OF_LINES }, note_wait, stats);
	return 0;
}

static void swap_series(struct series *a, struct series *b)
{
	struct series first = *a;
	*a = *b;
	*b = first;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)result, (void)err;
	struct pool_stats *stats = state;
	trace_join_functions(scan->trace);
	stack_sums_finish(&stats->stacks);
	stats->blockers = place_sums_create(&stats->stacks, true);
	for (size_t i = 0; i < stats->process_count; i++) {
		struct thread_pool *pool = stats->pools[i];
		if (!pool)
			continue;
		// Starts and stops tell the number of threads best. Without any, it did not change.
		if (pool->level_since_ns)
			series_add_span(&pool->threads, pool->level_since_ns,
					MAX(stats->grid.to_ns, pool->level_since_ns), pool->level);
		else if (!isnan(series_peak(&pool->counted_threads)))
			swap_series(&pool->threads, &pool->counted_threads);
		else if (pool->thread_count && trace_has_role(scan->trace, ROLE_SWITCH_IN) &&
			 trace_recorded(scan->trace, NEED_THREAD_POOL, pool->process) == RECORDED_YES)
			series_add_span(&pool->threads, stats->grid.from_ns, stats->grid.to_ns, pool->thread_count);
	}
	return 0;
}

static void release(void *state)
{
	struct pool_stats *stats = state;
	for (size_t i = 0; i < stats->process_count; i++) {
		struct thread_pool *pool = stats->pools[i];
		if (!pool)
			continue;
		series_free(&pool->threads);
		series_free(&pool->counted_threads);
		series_free(&pool->blocked_threads);
		series_free(&pool->queue);
		series_free(&pool->completed);
		series_free(&pool->forced);
		free(pool->adjustments);
		free(pool);
	}
	counter_reading_free(&stats->reading);
	stack_sums_free(&stats->stacks);
	place_sums_free(&stats->blockers);
	free(stats->pools);
	free(stats->has_process);
	free(stats->is_worker);
	free(stats->types);
}

const struct analysis pool_stats_analysis = {
	.name = "pool-stats",
	.needs = NEED_THREAD_POOL | NEED_WAITS | NEED_WAIT_HANDLES,
	.state_size = sizeof(struct pool_stats),
	.begin = begin,
	.finish = finish,
	.release = release,
};
