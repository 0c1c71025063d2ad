// locks: cycles, stuck threads, and for each lock its waiters and what its holder did meanwhile.
#include <inttypes.h>

#include "analysis/lock_stats.h"
#include "analysis/pods.h"

#define DEFAULT_LOCK_LIMIT 5
#define DEFAULT_PLACE_LIMIT 5

struct locks_verb {
	struct lock_stats stats;
	size_t top;
};

// Adds `type` and `lockId`, and returns "Monitor 0x7f10".
static struct result_value put_lock(struct result_value *record, const struct contended_lock *lock)
{
	CLEANUP(freep) char *id = lock && lock->id ? xasprintf("0x%" PRIx64, lock->id) : NULL;
	result_put(record, "type", VALUE_TEXT(lock ? lock->type : NULL));
	result_put(record, "lockId", VALUE_TEXT(id));
	return *result_put_text_only(record, "lock",
				     SENTENCE("{}{}{}", VALUE_TEXT(lock && lock->type ? lock->type : "lock"),
					      VALUE_TEXT(id ? " " : ""), VALUE_TEXT(id ?: "")));
}

// Adds what the thread waits for, where, and since when.
static void put_wait(const struct lock_stats *stats, struct result_value *record, const struct lock_thread *thread,
		     uint64_t since_ns)
{
	const struct trace_sample *wait = lock_thread_wait(thread);
	const struct contended_lock *lock = thread->wanted;
	bool began_before = lock_stats_began_before(stats, since_ns);
	result_put(record, "tid", VALUE_INTEGER(thread->thread->tid));
	result_put(record, "thread", VALUE_TEXT(thread->thread->name));
	result_put(record, "purpose", VALUE_TEXT(wait_purpose_name(wait->purpose)));
	result_put_place(record, stack_waiting_place(wait->stack));
	result_put(record, "sinceMs", VALUE_TIME(since_ns));
	result_put(record, "beganBefore", VALUE_TRUTH(began_before));
	result_put_text_only(record, "since", began_before ? VALUE_TEXT("the start") : VALUE_TIME(since_ns));
	struct result_value name = put_lock(record, lock), place = *result_get(record, "place");
	struct result_value holder = lock && lock->holder_tid ? VALUE_INTEGER(lock->holder_tid) : VALUE_NULL;
	result_put(record, "holderTid", holder);
	if (holder.type != RESULT_NULL)
		result_put_text_only(record, "title", SENTENCE("{}  waits for {}, held by {}", place, name, holder));
	else if (lock)
		result_put_text_only(record, "title", SENTENCE("{}  waits for a {}", place, name));
	else
		result_put_text_only(record, "title",
				     SENTENCE("{}  {}", place, VALUE_TEXT(wait_purpose_description(wait->purpose))));
}

static void put_cycles(const struct lock_stats *stats, size_t limit, struct result *result)
{
	static const struct result_column columns[] = {
		{ "tid", "TID", 8 }, { "since", "Since", 10 }, { "title", "In the cycle", 0 }, { 0 }
	};
	struct result_value *list = result_put(&result->root, "cycles", VALUE_LIST);
	for (size_t i = 0; i < MIN(stats->cycle_count, limit); i++) {
		const struct lock_cycle *cycle = stats->cycles[i];
		const struct lock_thread *thread = cycle->first;
		const struct trace_process *process = thread->thread->process;
		struct result_value *record = result_put(list, NULL, VALUE_RECORD);
		result_put(record, "pid", VALUE_PID(process));
		result_put(record, "inferred", VALUE_TRUTH(!cycle->is_confirmed));
		result_put(record, "threadsBehind", VALUE_COUNT(cycle->behind_count));
		result_put(record, "lostMs", VALUE_TIME(cycle->lost_ns));
		struct result_value *table = result_put(record, "threads", VALUE_LIST);
		for (size_t j = 0; j < cycle->length; j++, thread = thread->wanted->holder)
			put_wait(stats, result_put(table, NULL, VALUE_RECORD), thread, thread->since_ns);
		result_show_section(
			result,
			SENTENCE("Deadlock in {} ({}): {} threads wait for each other. Threads behind them: {}.{}",
				 VALUE_TEXT(trace_process_label(process)), VALUE_PID(process),
				 VALUE_COUNT(cycle->length), VALUE_COUNT(cycle->behind_count),
				 VALUE_TEXT(cycle->is_confirmed
						    ? ""
						    : " Inferred from who held each lock when the waits began.")));
		result_show_table(result, table, columns, SIZE_MAX);
	}
	list->number = stats->cycle_count - list->item_count;
}

static void put_stuck(const struct lock_stats *stats, size_t limit, struct result *result)
{
	static const struct result_column columns[] = { { "threads", "Threads", 8 },
							{ "since", "Since", 10 },
							{ "tid", "A TID", 8 },
							{ "title", "Still waiting at the end", 0 },
							{ 0 } };
	struct result_value *table = result_put(&result->root, "stuck", VALUE_LIST);
	for (const struct stuck_group *group = stats->stuck; group < stats->stuck + MIN(stats->stuck_count, limit);
	     group++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "pid", VALUE_PID(group->first->thread->process));
		result_put(row, "threads", VALUE_COUNT(group->count));
		result_put(row, "lostMs", VALUE_TIME(group->lost_ns));
		put_wait(stats, row, group->first, group->since_ns);
	}
	table->number = stats->stuck_count - table->item_count;
	result_show_table(result, table, columns, SIZE_MAX);
}

static struct result_value *put_places(struct result_value *record, const char *key, const struct lock_places *places,
				       size_t limit)
{
	struct result_value *table = result_put(record, key, VALUE_LIST);
	for (size_t i = 0; i < MIN(places->count, limit); i++) {
		const struct lock_place *place = places->rows[i];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put_place(row, place->place);
		result_put(row, "timeMs", VALUE_TIME(place->sum.weight));
		result_put_text_only(row, "share", VALUE_SHARE(place->sum.weight, places->weight));
		result_put(row, place->doing ? "doing" : "waits",
			   place->doing ? VALUE_TEXT(place->doing) : VALUE_COUNT(place->sum.samples));
		if (place->doing)
			result_put_text_only(
				row, "title",
				SENTENCE("{}  {}", *result_get(row, "place"), VALUE_TEXT(place->doing_words)));
	}
	table->number = places->count - table->item_count;
	return table;
}

static void put_one_lock(const struct contended_lock *lock, size_t limit, struct result_value *record,
			 struct result *result)
{
	static const struct result_column waiters[] = { { "share", "Share", 8 },
							{ "timeMs", NULL, 10 },
							{ "waits", "Waits", 8 },
							{ "place", "Waiting at", 0 },
							{ 0 } };
	static const struct result_column holders[] = { { "share", "Share", 8 },
							{ "timeMs", NULL, 10 },
							{ "none", NULL, 8 },
							{ "title", "The holder meanwhile", 0 },
							{ 0 } };
	result_put(record, "pid", VALUE_PID(lock->process));
	result_put_pod(record, &lock->process->pod);
	struct result_value name = put_lock(record, lock);
	struct result_value *waited = result_put(record, "waitedMs", VALUE_TIME(lock->waited.weight));
	struct result_value *count = result_put(record, "waits", VALUE_COUNT(lock->waited.samples));
	struct result_value *longest = result_put(record, "longestMs", VALUE_TIME(lock->longest_ns));
	result_put(record, "mostWaiters", lock->id ? VALUE_COUNT(lock->most_waiters) : VALUE_NULL);
	result_show_section(
		result,
		SENTENCE("{} in {} ({}): {} in {} wait{s}, the longest {}{}", name,
			 VALUE_TEXT(trace_process_label(lock->process)), VALUE_PID(lock->process), *waited, *count,
			 *longest,
			 VALUE_TEXT(lock->holders.count ? "" : ". The trace does not show what its holder did.")));
	result_show_table(result, put_places(record, "waiters", &lock->waiters, limit), waiters, SIZE_MAX);
	result_show_table(result, put_places(record, "holder", &lock->holders, limit), holders, SIZE_MAX);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	return lock_stats_analysis.begin(&((struct locks_verb *)state)->stats, scan, err);
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	struct locks_verb *verb = state;
	const struct lock_stats *stats = &verb->stats;
	int rc = lock_stats_analysis.finish(&verb->stats, scan, result, err);
	if (rc < 0)
		return rc;
	struct sample_sum all = { 0 };
	size_t count = 0;
	for (; count < stats->lock_count && stats->locks[count]->waiters.count; count++)
		sample_sum_add(&all, stats->locks[count]->waited);
	result_put(&result->root, "waitedMs", VALUE_TIME(all.weight));
	result_put(&result->root, "waits", VALUE_COUNT(all.samples));
	result_put(&result->root, "lockCount", VALUE_COUNT(count));
	result_rests_on(result, all.samples, "waits", 0);
	result_show_line(result, SENTENCE("Time waiting for locks: {} in {} wait{s}, during {}. Locks: {}",
					  VALUE_TIME(all.weight), VALUE_COUNT(all.samples),
					  VALUE_TIME(trace_scope_ns_with(scan->scope, scan->trace,
									 NEED_CONTENTION | NEED_WAITS)),
					  VALUE_COUNT(count)));
	if (trace_scope_recorded(scan->trace, NEED_WAITS, scan->scope) != RECORDED_YES)
		result_warn(result, VALUE_TEXT("Waits were not recorded, so this lacks semaphores, reader-writer locks "
					       "and threads that were "
					       "stuck before the recording. --profile triage records them."));
	else if (count && trace_scope_recorded(scan->trace, NEED_CONTENTION, scan->scope) == RECORDED_NO)
		result_warn(result, VALUE_TEXT("Lock contention was not recorded, so most locks are told apart only by "
					       "their lines. For .NET, "
					       "--profile triage records it."));
	put_stuck(stats, verb->top ?: DEFAULT_ROW_LIMIT, result);
	put_cycles(stats, verb->top ?: DEFAULT_ROW_LIMIT, result);
	struct result_value *list = result_put(&result->root, "locks", VALUE_LIST);
	for (size_t i = 0; i < MIN(count, verb->top ?: DEFAULT_LOCK_LIMIT); i++)
		put_one_lock(stats->locks[i], verb->top ?: DEFAULT_PLACE_LIMIT, result_put(list, NULL, VALUE_RECORD),
			     result);
	list->number = count - list->item_count;
	if (list->number)
		result_show_section(result,
				    SENTENCE("More locks: {}, which --top 0 shows.", VALUE_COUNT(list->number)));
	return 0;
}

static void release(void *state)
{
	lock_stats_analysis.release(&((struct locks_verb *)state)->stats);
}

static const struct analysis_parameter parameters[] = {
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Locks, and rows in each table (5); 0 for all",
	  offsetof(struct locks_verb, top) },
	{ 0 },
};

const struct analysis locks_analysis = {
	.name = "locks",
	.description = "Shows who waits for each lock, what its holder does, and deadlocks.",
	.parameters = parameters,
	.needs = NEED_CONTENTION | NEED_WAITS,
	.state_size = sizeof(struct locks_verb),
	.begin = begin,
	.finish = finish,
	.release = release,
};
