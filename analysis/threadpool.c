// threadpool: each pool's threads, queue and adjustments over time, and the lines that block its threads.
#include <math.h>

#include "analysis/pods.h"
#include "analysis/pool_stats.h"

#define MAX_STACK_FRAMES 12

struct threadpool_verb {
	struct pool_stats stats;
	size_t top;
};

static void put_series(struct result_value *table, const char *name, const char *title, const struct series *series)
{
	if (isnan(series_peak(series)))
		return;
	struct result_value *row = result_put(table, NULL, VALUE_RECORD);
	result_put(row, "name", VALUE_TEXT(name));
	result_put_text_only(row, "title", VALUE_TEXT(title));
	result_put(row, "mean", VALUE_REAL_NUMBER(series_mean(series)));
	result_put(row, "peak", VALUE_REAL_NUMBER(series_peak(series)));
	series_put_points(series, row, "points");
}

static void put_history(const struct pool_stats *stats, const struct thread_pool *pool, struct result_value *record,
			struct result *result)
{
	static const struct result_column columns[] = {
		{ "title", NULL, 26 }, { "mean", "Mean", 8 }, { "peak", "Peak", 8 }, { "points", "Over time", 0 }, { 0 }
	};
	struct result_value *table = result_put(record, "series", VALUE_LIST);
	put_series(table, "threads", "Threads", &pool->threads);
	if (stats->knows_waits)
		put_series(table, "blocked", "Blocked threads", &pool->blocked_threads);
	put_series(table, "queue", "Queued work items", &pool->queue);
	put_series(table, "completed", "Completed items a second", &pool->completed);
	if (pool->forced.addend_count)
		put_series(table, "forced", "Forced changes a second", &pool->forced);
	result_show_table(result, table, columns, SIZE_MAX);
}

static void put_adjustments(const struct thread_pool *pool, size_t limit, struct result_value *record,
			    struct result *result)
{
	static const struct result_column columns[] = { { "count", "Changes", 8 },
							{ "title", "Why the pool changed its number of threads", 0 },
							{ 0 } };
	static const char *const meanings[POOL_REASON_COUNT] = {
		[POOL_STARVATION] = ": work was queued, and no thread took any",
		[POOL_COOPERATIVE_BLOCKING] = ": threads blocked on tasks, or ceased to",
	};
	struct result_value *table = result_put(record, "byReason", VALUE_LIST);
	for (int reason = POOL_REASON_COUNT - 1; reason >= 0; reason--) {
		if (!pool->reason_counts[reason])
			continue;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		struct result_value *name = result_put(row, "reason", VALUE_TEXT(pool_reason_name(reason)));
		result_put(row, "count", VALUE_COUNT(pool->reason_counts[reason]));
		result_put_text_only(row, "title", SENTENCE("{}{}", *name, VALUE_TEXT(meanings[reason] ?: "")));
	}
	result_show_table(result, table, columns, SIZE_MAX);
	struct result_value *list = result_put(record, "adjustments", VALUE_LIST);
	for (const struct pool_adjustment *change = pool->adjustments; list->item_count < MIN(pool->kept_count, limit);
	     change++) {
		struct result_value *row = result_put(list, NULL, VALUE_RECORD);
		result_put(row, "timeMs", VALUE_TIME(change->time_ns));
		result_put(row, "threads", VALUE_COUNT(change->threads));
		result_put(row, "reason", VALUE_TEXT(pool_reason_name(change->reason)));
	}
	list->number = pool->adjustment_count - list->item_count;
}

// The methods of the blocker's heaviest stack, from the one that its line calls towards the root.
static void put_stack(const struct place_sum *blocker, struct result_value *row, struct result_value *shown)
{
	static const char waiting[] = "System.Private.CoreLib";
	const struct trace_stack *first = NULL;
	for (const struct trace_stack *node = blocker->stack;
	     node && !(blocker->place && node->frame == blocker->place); node = node->caller) {
		if (node->frame->kind != FRAME_MANAGED)
			continue;
		if (!blocker->place && first && strcmp(node->frame->module, waiting) != 0)
			break;
		first = node;
	}
	struct result_value *list = result_put(row, "stack", VALUE_LIST);
	bool has_passed_place = false;
	const struct trace_stack *node = first ?: blocker->stack;
	for (; node && list->item_count < MAX_STACK_FRAMES; node = node->caller) {
		if (node->frame->kind != FRAME_MANAGED ||
		    (node != first && blocker->place && !node->frame->is_app_code))
			continue;
		bool is_place = !has_passed_place && node->frame->is_app_code;
		has_passed_place |= is_place;
		struct result_value *frame = result_put(list, NULL, VALUE_RECORD);
		result_put_place(frame, node->frame);
		if (shown && !is_place)
			result_put(result_put(shown, NULL, VALUE_RECORD), "title",
				   SENTENCE("    {} {}", VALUE_TEXT(node == first ? "in" : "from"),
					    *result_get(frame, "place")));
	}
}

static void put_blockers(const struct pool_stats *stats, const struct thread_pool *pool, size_t limit,
			 struct result_value *record, struct result *result)
{
	static const struct result_column columns[] = { { "share", "Share", 8 },
							{ "blockedMs", NULL, 10 },
							{ "waits", "Waits", 8 },
							{ "title", "What blocks pool threads", 0 },
							{ 0 } };
	struct result_value *list = result_put(record, "blockers", VALUE_LIST);
	struct result_value *shown = result_put_text_only(record, "shownBlockers", VALUE_LIST);
	for (const struct place_sum *blocker = stats->blockers.rows;
	     blocker < stats->blockers.rows + stats->blockers.count; blocker++) {
		if (blocker->process != pool->process)
			continue;
		if (list->item_count == limit) {
			shown->number = ++list->number;
			continue;
		}
		struct result_value *row = result_put(list, NULL, VALUE_RECORD);
		result_put_place(row, blocker->place);
		result_put(row, "purpose", VALUE_TEXT(blocker->label));
		result_put(row, "blockedMs", VALUE_TIME(blocker->sum.weight));
		result_put(row, "waits", VALUE_COUNT(blocker->sum.samples));
		result_put_text_only(row, "share", VALUE_SHARE(blocker->sum.weight, pool->blocked.weight));
		result_put_text_only(
			row, "title",
			SENTENCE("{}  {}",
				 blocker->place ? *result_get(row, "place") : VALUE_TEXT("Outside the app's code:"),
				 VALUE_TEXT(wait_purpose_description(pool_blocker_purpose(blocker)))));
		result_put(shown, NULL, *row);
		put_stack(blocker, row, blocker->sum.weight >= pool->blocked.weight / 10 ? shown : NULL);
	}
	result_show_table(result, shown, columns, SIZE_MAX);
}

static struct result_value count_if(bool is_known, uint64_t count)
{
	return is_known ? VALUE_COUNT(count) : VALUE_NULL;
}

static void put_pool(const struct threadpool_verb *verb, const struct thread_pool *pool, struct result_value *record,
		     struct result *result)
{
	const struct pool_stats *stats = &verb->stats;
	bool has_events = pool->adjustment_count ||
			  trace_recorded(stats->scan->trace, NEED_THREAD_POOL, pool->process) == RECORDED_YES;
	result_put(record, "pid", VALUE_PID(pool->process));
	result_put_pod(record, &pool->process->pod);
	result_put(record, "name", VALUE_TEXT(pool->process->name));
	result_put(record, "adjustmentCount", count_if(has_events, pool->adjustment_count));
	result_put(record, "starvationCount", count_if(has_events, pool->reason_counts[POOL_STARVATION]));
	result_put(record, "threadsStarted", count_if(has_events, pool->started_count));
	result_put(record, "threadsStopped", count_if(has_events, pool->stopped_count));
	result_put(record, "lowestGoal", count_if(pool->adjustment_count, pool->lowest_goal));
	result_put(record, "highestGoal", count_if(pool->adjustment_count, pool->highest_goal));
	result_put(record, "minThreads", count_if(pool->max_threads, pool->min_threads));
	result_put(record, "maxThreads", count_if(pool->max_threads, pool->max_threads));
	result_put(record, "blockedMs", stats->knows_waits ? VALUE_TIME(pool->blocked.weight) : VALUE_NULL);
	result_show_section(
		result, SENTENCE("{} ({})", VALUE_TEXT(trace_process_label(pool->process)), VALUE_PID(pool->process)));
	if (stats->knows_waits)
		result_show_fact(result, "Threads blocked",
				 SENTENCE("{} in {} wait{s}", VALUE_TIME(pool->blocked.weight),
					  VALUE_COUNT(pool->blocked.samples)));
	if (has_events) {
		result_show_fact(result, "Starvation",
				 pool->reason_counts[POOL_STARVATION]
					 ? VALUE_COUNT(pool->reason_counts[POOL_STARVATION])
					 : VALUE_TEXT("none"));
		result_show_fact(
			result, "Threads started, stopped",
			SENTENCE("{}, {}", VALUE_COUNT(pool->started_count), VALUE_COUNT(pool->stopped_count)));
	}
	if (pool->adjustment_count)
		result_show_fact(result, "Threads aimed for",
				 SENTENCE("{} to {}", VALUE_COUNT(pool->lowest_goal), VALUE_COUNT(pool->highest_goal)));
	if (pool->max_threads)
		result_show_fact(result, "Threads configured",
				 SENTENCE("{} to {}", VALUE_COUNT(pool->min_threads), VALUE_COUNT(pool->max_threads)));
	put_history(stats, pool, record, result);
	put_adjustments(pool, verb->top ?: DEFAULT_ROW_LIMIT, record, result);
	put_blockers(stats, pool, verb->top ?: DEFAULT_ROW_LIMIT, record, result);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	return pool_stats_analysis.begin(&((struct threadpool_verb *)state)->stats, scan, err);
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	struct threadpool_verb *verb = state;
	const struct pool_stats *stats = &verb->stats;
	int rc = pool_stats_analysis.finish(&verb->stats, scan, result, err);
	if (rc < 0)
		return rc;
	result_put(&result->root, "intervalMs", VALUE_TIME(stats->grid.interval_ns));
	result_show_line(result, SENTENCE("Thread pools during {}, in intervals of {}",
					  VALUE_TIME(stats->grid.to_ns - stats->grid.from_ns),
					  VALUE_TIME(stats->grid.interval_ns)));
	struct result_value *list = result_put(&result->root, "processes", VALUE_LIST);
	uint64_t count = 0;
	bool has_queue = false;
	for (size_t i = 0; i < stats->process_count; i++) {
		const struct thread_pool *pool = stats->pools[i];
		if (!pool)
			continue;
		put_pool(verb, pool, result_put(list, NULL, VALUE_RECORD), result);
		count += pool->blocked.samples + pool->adjustment_count;
		has_queue |= !isnan(series_peak(&pool->queue));
	}
	result_rests_on(result, count, "waits and adjustments", 0);
	if (!list->item_count)
		result_show_line(result, VALUE_TEXT("No .NET thread pool shows in the trace."));
	if (trace_scope_recorded(scan->trace, NEED_THREAD_POOL, scan->scope) == RECORDED_NO)
		result_warn(result, VALUE_TEXT("The pool's own events were not recorded, so this lacks starvation. "
					       "--profile triage records them."));
	if (!stats->knows_waits)
		result_warn(result, VALUE_TEXT("Waits were not recorded, so this lacks what blocks the threads. "
					       "--profile triage records them."));
	else if (list->item_count && trace_scope_recorded(scan->trace, NEED_WAITS, scan->scope) != RECORDED_YES)
		result_warn(result, VALUE_TEXT("Only the runtime's waits were recorded, so this lacks threads that "
					       "sleep or block on files and sockets. --profile triage records them."));
	if (list->item_count && !has_queue)
		result_warn(result, VALUE_TEXT("The trace has no reading of the queue's length. --profile triage or "
					       "counters records one each second."));
	return 0;
}

static void release(void *state)
{
	pool_stats_analysis.release(&((struct threadpool_verb *)state)->stats);
}

static const struct analysis_parameter parameters[] = {
	{ "interval", 0, PARAMETER_DURATION, "TIME", "The time for each bar, as in 500ms",
	  offsetof(struct threadpool_verb, stats.interval_ns) },
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table (15); 0 for all",
	  offsetof(struct threadpool_verb, top) },
	{ 0 },
};

const struct analysis threadpool_analysis = {
	.name = "threadpool",
	.description = "Shows the thread pool's threads, queue and starvation, and what blocks it.",
	.parameters = parameters,
	.needs = NEED_THREAD_POOL | NEED_WAITS | NEED_WAIT_HANDLES,
	.state_size = sizeof(struct threadpool_verb),
	.begin = begin,
	.finish = finish,
	.release = release,
};
