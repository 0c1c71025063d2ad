// Threads wait for each other's locks, or for locks that nobody releases.
#include "analysis/diagnosis/rule.h"
#include "analysis/lock_stats.h"

#define MAX_CYCLE_FINDINGS 3
#define MAX_NAMED_THREADS 4

static const struct trace_frame *app_place_of(const struct lock_thread *thread)
{
	return stack_app_place(lock_thread_wait(thread)->stack);
}

static void add_onset(struct finding *finding, const struct lock_stats *stats, uint64_t since_ns)
{
	if (lock_stats_began_before(stats, since_ns))
		finding_add_evidence(finding,
				     VALUE_TEXT("It was there from the start, so the time lost is more than this."));
	else
		finding_add_evidence(finding, SENTENCE("It began {} after the trace's start.", VALUE_TIME(since_ns)));
	finding_set_next(finding, "locks", NULL);
}

static void add_cycle(struct diagnosis *diagnosis, const struct lock_stats *stats, const struct lock_cycle *cycle)
{
	const struct lock_thread *thread = cycle->first;
	struct finding *finding = diagnosis_add(diagnosis, thread->thread->process->key, cycle->lost_ns,
						SENTENCE("{} threads each hold a lock that the next one waits for, and "
							 "none can go on. Take the locks in one order.",
							 VALUE_COUNT(cycle->length)));
	finding->is_high = true;
	uint64_t since_ns = 0;
	for (size_t i = 0; i < cycle->length; i++, thread = thread->wanted->holder) {
		finding->place = finding->place ?: app_place_of(thread);
		since_ns = MAX(since_ns, thread->since_ns);
		if (i >= MAX_NAMED_THREADS)
			continue;
		CLEANUP(buffer_free) struct buffer where = { 0 };
		put_place_text(&where, stack_waiting_place(lock_thread_wait(thread)->stack));
		finding_add_evidence(finding,
				     SENTENCE("Thread {} waits at {} for a lock that thread {} holds.",
					      VALUE_INTEGER(thread->thread->tid), VALUE_TEXT(buffer_string(&where)),
					      VALUE_INTEGER(thread->wanted->holder_tid)));
	}
	if (cycle->behind_count)
		finding_add_evidence(finding,
				     SENTENCE("Threads that wait behind them: {}.", VALUE_COUNT(cycle->behind_count)));
	if (!cycle->is_confirmed)
		finding_add_evidence(finding,
				     VALUE_TEXT("This is inferred from who held each lock when the waits began."));
	add_onset(finding, stats, since_ns);
}

// A process's groups that stand still.
struct standstill {
	const struct stuck_group *first, *second;
	uint64_t count, lost_ns, since_ns;
};

static void add_standstill(struct diagnosis *diagnosis, const struct lock_stats *stats,
			   const struct standstill *standstill)
{
	const struct lock_thread *thread = standstill->first->first;
	struct finding *finding = diagnosis_add(diagnosis, thread->thread->process->key, standstill->lost_ns,
						SENTENCE("{} threads are stuck at locks that nobody gets any more: a "
							 "deadlock, or a lock that was never released. "
							 "This is inferred, as the trace does not tell who holds them.",
							 VALUE_COUNT(standstill->count)));
	finding->is_high = true;
	finding->place = app_place_of(thread);
	const struct stuck_group *groups[] = { standstill->first, standstill->second };
	for (size_t i = 0; i < ARRAY_SIZE(groups) && groups[i]; i++) {
		CLEANUP(buffer_free) struct buffer where = { 0 };
		put_place_text(&where, groups[i]->place);
		finding_add_evidence(finding, SENTENCE("Threads that wait for a {} at {}: {}, for up to {}.",
						       VALUE_TEXT(groups[i]->first->wanted->type),
						       VALUE_TEXT(buffer_string(&where)), VALUE_COUNT(groups[i]->count),
						       VALUE_TIME(lock_stats_end_ns(stats, groups[i]->first) -
								  groups[i]->since_ns)));
	}
	add_onset(finding, stats, standstill->since_ns);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct lock_stats *stats = inputs[0]->state;
	for (size_t i = 0; i < MIN(stats->cycle_count, MAX_CYCLE_FINDINGS); i++)
		add_cycle(diagnosis, stats, stats->cycles[i]);
	// Only the kernel's waits show a deadlock that began before the recording.
	if (!stats->cycle_count && !diagnosis_require(diagnosis, NEED_WAITS))
		return;
	size_t process_count = trace_contents(stats->scan->trace)->process_count;
	CLEANUP(freep) struct standstill *standstills = xcalloc(process_count + 1, sizeof(*standstills));
	for (const struct stuck_group *group = stats->stuck; group < stats->stuck + stats->stuck_count; group++) {
		if (!group->stands_still)
			continue;
		struct standstill *standstill = &standstills[group->first->thread->process->index];
		if (!standstill->first)
			*standstill = (struct standstill){ group, .since_ns = group->since_ns };
		else
			standstill->second = standstill->second ?: group;
		standstill->count += group->count;
		standstill->lost_ns += group->lost_ns;
		standstill->since_ns = MIN(standstill->since_ns, group->since_ns);
	}
	for (size_t i = 0; i < process_count; i++)
		if (standstills[i].count)
			add_standstill(diagnosis, stats, &standstills[i]);
}

const struct diagnosis_rule deadlock_rule = { FINDING_DEADLOCK, { { .analysis = &lock_stats_analysis } }, check };
