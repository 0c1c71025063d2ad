// Pool threads block, so work queues behind them. The finding is at the line that blocks, and counts the queue's time
// too.
#include <math.h>

#include "analysis/diagnosis/lock_holders.h"
#include "analysis/diagnosis/rule.h"
#include "base/time_units.h"

#define MAX_POOL_FINDINGS 2 // Of a process.
#define MAX_HELD_LOCKS 16   // The heaviest, whose holders are looked for.
#define LEAST_NS (100 * NS_PER_MS)
#define LEAST_PERCENT 5 // Of the process's busy time.
// These are means over the scope.
#define LEAST_STARVING_THREADS 0.5
#define HIGH_TASK_THREADS 2
#define LONG_QUEUE 5
#define LEAST_STARVATIONS 2 // Where nothing else tells of trouble.

static double mean_or_zero(const struct series *series)
{
	double mean = series_mean(series);
	return mean > 0 ? mean : 0;
}

// Whether work waits because threads are blocked, and not because the CPUs are busy.
static bool is_starved(const struct thread_pool *pool, double blocked_threads)
{
	// After a burst the pool keeps more threads than it lets work.
	double allowed = series_mean(&pool->threads);
	if (pool->highest_goal && !(allowed < pool->highest_goal))
		allowed = pool->highest_goal;
	return blocked_threads >= LEAST_STARVING_THREADS &&
	       (pool->reason_counts[POOL_STARVATION] ||
		(pool->reason_counts[POOL_COOPERATIVE_BLOCKING] && pool->started_count > 1) ||
		(mean_or_zero(&pool->queue) >= LONG_QUEUE && blocked_threads >= allowed / 2));
}

static void add_pool_evidence(struct finding *finding, const struct thread_pool *pool)
{
	uint64_t starvations = pool->reason_counts[POOL_STARVATION],
		 blockings = pool->reason_counts[POOL_COOPERATIVE_BLOCKING];
	if (series_peak(&pool->queue) >= LONG_QUEUE)
		finding_add_evidence(finding,
				     SENTENCE("The pool's queue held {} work item{s} on average, and up to {}.",
					      VALUE_COUNT(MIN(round(mean_or_zero(&pool->queue)), 1e18)),
					      VALUE_COUNT(MIN(round(series_peak(&pool->queue)), 1e18))));
	if (starvations || blockings)
		finding_add_evidence(
			finding,
			SENTENCE("The pool changed its size {} time{s} because {}, and aimed for up to {} threads.",
				 VALUE_COUNT(starvations + blockings),
				 VALUE_TEXT(!blockings	   ? "it was starved"
					    : !starvations ? "its threads blocked"
							   : "it was starved or its threads blocked"),
				 VALUE_COUNT(pool->highest_goal)));
	finding_set_next(finding, "threadpool", NULL);
}

// The lock's finding then has it as evidence.
static bool holds_a_lock(const struct place_sum *blocker, const struct lock_stats *locks, uint64_t duration_ns)
{
	for (size_t i = 0; locks && i < MIN(locks->lock_count, MAX_HELD_LOCKS); i++)
		if (blocker_holds_lock(blocker, locks->locks[i], duration_ns))
			return true;
	return false;
}

// Returns whether it gave a finding.
static bool check_blocker(struct diagnosis *diagnosis, const struct thread_pool *pool, const struct place_sum *blocker,
			  const struct process_work *work)
{
	static const uint32_t causes[PURPOSE_COUNT] = {
		[PURPOSE_LOCK] = FINDING_BIT(FINDING_LOCK) | FINDING_BIT(FINDING_DEADLOCK),
		[PURPOSE_DISK] = FINDING_BIT(FINDING_DISK),
	};
	enum wait_purpose purpose = pool_blocker_purpose(blocker);
	uint64_t blocked_ns = blocker->sum.weight;
	double duration_ns = MAX(work->duration_ns, 1), threads = blocked_ns / duration_ns;
	bool starves = is_starved(pool, pool->blocked.weight / duration_ns) && blocked_ns >= pool->blocked.weight / 4;
	// A loop that keeps one thread asleep, or a client that is synchronous, does no harm while the pool keeps up.
	if (purpose == PURPOSE_OTHER ? !starves || !blocker->place : purpose != PURPOSE_TASK && !starves)
		return false;
	if (blocked_ns < LEAST_NS || (!starves && blocked_ns < work->usual_busy_ns / 100 * LEAST_PERCENT))
		return false;
	double queued_ns = starves ? mean_or_zero(&pool->queue) * duration_ns * blocked_ns / pool->blocked.weight : 0;
	// The queue is the loss of a lock's or a disk's own finding; the blocked threads are in that already.
	uint64_t lost_ns = (causes[purpose] ? 0 : blocked_ns) + (uint64_t)MIN(queued_ns, 1e18);
	if (lost_ns < LEAST_NS)
		return false;
	struct finding *finding = diagnosis_add(
		diagnosis, work->key, lost_ns,
		SENTENCE("Thread pool threads are {}{}.{}", VALUE_TEXT(pool_blocker_words(blocker)),
			 VALUE_TEXT(starves ? ", and other work queues behind them" : ""),
			 VALUE_TEXT(purpose == PURPOSE_TASK ? " Await it instead of calling Result, Wait or GetResult."
				    : causes[purpose]	    ? ""
							    : " Use a call that can be awaited.")));
	finding->is_high = starves || threads >= HIGH_TASK_THREADS;
	finding->place = blocker->place;
	finding->caused_by |= causes[purpose];
	finding->is_beyond_stalls = purpose == PURPOSE_SLEEP;
	finding_add_evidence(
		finding, SENTENCE("They were blocked for {} in {} wait{s}{}.", VALUE_TIME(blocked_ns),
				  VALUE_COUNT(blocker->sum.samples),
				  threads >= 1.5 ? SENTENCE(", about {} threads at a time", VALUE_COUNT(round(threads)))
						 : VALUE_TEXT("")));
	add_pool_evidence(finding, pool);
	return true;
}

static void check_unexplained(struct diagnosis *diagnosis, const struct pool_stats *stats,
			      const struct thread_pool *pool)
{
	struct process_work work = diagnosis_work(diagnosis, pool->process->key);
	uint64_t count = pool->reason_counts[POOL_STARVATION] +
			 (stats->knows_waits ? 0 : pool->reason_counts[POOL_COOPERATIVE_BLOCKING]);
	if (count < LEAST_STARVATIONS || pool->blocked.weight >= work.duration_ns * LEAST_STARVING_THREADS)
		return;
	// The pool calls it starvation once no work has been taken for half a second.
	double queued_ns = MAX(mean_or_zero(&pool->queue) * work.duration_ns,
			       pool->reason_counts[POOL_STARVATION] * (NS_PER_S / 2.0));
	struct finding *finding =
		diagnosis_add(diagnosis, work.key, MIN(queued_ns, 1e18),
			      VALUE_TEXT(stats->knows_waits ? "Work queues in the thread pool, whose threads are not "
							      "blocked: its items run long, or it lacks CPU."
							    : "The thread pool is starved. The trace does not show "
							      "what keeps its threads; --profile triage does."));
	finding->is_high = !stats->knows_waits;
	finding->caused_by |= FINDING_BIT(FINDING_CPU);
	add_pool_evidence(finding, pool);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct pool_stats *stats = inputs[0]->state;
	if (!diagnosis_require(diagnosis, NEED_THREAD_POOL | NEED_WAITS | NEED_WAIT_HANDLES))
		return;
	CLEANUP(freep) unsigned *counts = xcalloc(stats->process_count + 1, sizeof(*counts));
	for (const struct place_sum *blocker = stats->blockers.rows;
	     blocker < stats->blockers.rows + stats->blockers.count; blocker++) {
		struct process_work work = diagnosis_work(diagnosis, blocker->process->key);
		if (counts[blocker->process->index] < MAX_POOL_FINDINGS && !stack_waits_in_tracing(blocker->stack) &&
		    !holds_a_lock(blocker, inputs[1] ? inputs[1]->state : NULL, work.duration_ns))
			counts[blocker->process->index] +=
				check_blocker(diagnosis, stats->pools[blocker->process->index], blocker, &work);
	}
	for (size_t i = 0; i < stats->process_count; i++)
		if (stats->pools[i] && !counts[i])
			check_unexplained(diagnosis, stats, stats->pools[i]);
}

const struct diagnosis_rule thread_pool_rule = { FINDING_THREAD_POOL,
						 { { .analysis = &pool_stats_analysis },
						   { &lock_stats_analysis, .is_optional = true } },
						 check };
