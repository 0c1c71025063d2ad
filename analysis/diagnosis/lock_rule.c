// Threads queue for a lock.
#include "analysis/diagnosis/rule.h"
#include "analysis/lock_stats.h"
#include "base/time_units.h"

#define MAX_LOCK_FINDINGS 2 // Of a process.
#define LEAST_NS (50 * NS_PER_MS)
#define LEAST_PERCENT 2 // These two are of the process's busy time.
#define HIGH_PERCENT 15
#define HIGH_DURATION_PERCENT 25
#define FEWEST_FRAMEWORK_WAITS 100

// The locks that are taken at one line, as when each object has its own.
struct lock_site {
	const struct contended_lock *heaviest;
	const struct trace_frame *place;
	struct sample_sum waited;
	uint64_t pool_ns, longest_ns, lock_count;
};

static int compare_sites(const void *left, const void *right)
{
	const struct lock_site *a = left, *b = right;
	return sample_sum_compare(a->waited, b->waited)
		       ?: (a->heaviest->index > b->heaviest->index) - (a->heaviest->index < b->heaviest->index);
}

static size_t find_sites(const struct lock_stats *stats, struct lock_site *sites)
{
	CLEANUP(map_free) struct map by_place = { 0 };
	for (size_t i = 0; i < stats->lock_count; i++) {
		const struct contended_lock *lock = stats->locks[i];
		if (!lock->waiters.count || lock->is_deadlocked)
			continue;
		const struct trace_frame *place = lock->waiters.rows[0]->place;
		uint64_t key = hash_pair(lock->process->index, (uintptr_t)place);
		struct lock_site *site = map_get(&by_place, key);
		if (!site) {
			site = &sites[by_place.count];
			*site = (struct lock_site){ lock, .place = place };
			map_put(&by_place, key, site);
		}
		sample_sum_add(&site->waited, lock->waited);
		site->pool_ns += lock->pool_ns;
		site->longest_ns = MAX(site->longest_ns, lock->longest_ns);
		site->lock_count += lock->id != 0;
	}
	qsort(sites, by_place.count, sizeof(*sites), compare_sites);
	return by_place.count;
}

static void add_holder(struct finding *finding, const struct lock_places *holders)
{
	const struct lock_place *holder = holders->rows[0];
	CLEANUP(buffer_free) struct buffer where = { 0 };
	put_place_text(&where, holder->place);
	finding_add_evidence(finding, SENTENCE("Its holder was {} at {}, for {} of the time that it was seen.",
					       VALUE_TEXT(holder->doing_words), VALUE_TEXT(buffer_string(&where)),
					       VALUE_SHARE(holder->sum.weight, holders->weight)));
	// Where the holder itself is held up, the lock is still what makes the others wait too.
	if (strcmp(holder->doing, wait_purpose_name(PURPOSE_DISK)) == 0)
		finding->caused_by |= FINDING_BIT(FINDING_DISK);
}

static void add_finding(struct diagnosis *diagnosis, const struct lock_site *site, const struct process_work *work)
{
	const struct contended_lock *lock = site->heaviest;
	uint64_t lost_ns = site->waited.weight;
	struct finding *finding = diagnosis_add(
		diagnosis, work->pid, lost_ns,
		SENTENCE("Threads queue for a lock ({}): {} are waiting on average. Hold it for less time, or share "
			 "less.",
			 VALUE_TEXT(lock->type), VALUE_REAL_NUMBER((double)lost_ns / MAX(work->duration_ns, 1))));
	// A thread of the app's own that waits for a semaphore is as likely a consumer with nothing to do.
	uint64_t sure_ns = lock->is_semaphore ? site->pool_ns : lost_ns;
	finding->is_high = sure_ns >= work->usual_busy_ns / 100 * HIGH_PERCENT &&
			   sure_ns >= work->duration_ns / 100 * HIGH_DURATION_PERCENT;
	if (site->place && trace_frame_joined(site->place)->is_app_code)
		finding->place = site->place;
	// The framework's caches, and the definitions of its events, hold a few threads up as they are filled.
	if (!finding->place && site->waited.samples < FEWEST_FRAMEWORK_WAITS && site->longest_ns < NS_PER_S)
		finding->is_high = false;
	finding_add_evidence(finding, SENTENCE("{} waits took {}, the longest {}.", VALUE_COUNT(site->waited.samples),
					       VALUE_TIME(lost_ns), VALUE_TIME(site->longest_ns)));
	if (lock->holders.count)
		add_holder(finding, &lock->holders);
	if (site->lock_count > 1)
		finding_add_evidence(finding,
				     SENTENCE("The line takes {} different locks.", VALUE_COUNT(site->lock_count)));
	if (site->place && !finding->place)
		finding_add_evidence(finding, SENTENCE("It is taken outside the app's code, in {}.",
						       VALUE_TEXT(trace_frame_title(site->place))));
	finding_set_next(finding, "locks", NULL);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct lock_stats *stats = inputs[0]->state;
	if (!diagnosis_require(diagnosis, NEED_CONTENTION | NEED_WAITS))
		return;
	CLEANUP(freep) struct lock_site *sites = xcalloc(stats->lock_count + 1, sizeof(*sites));
	CLEANUP(freep)
	unsigned *counts = xcalloc(trace_contents(stats->scan->trace)->process_count + 1, sizeof(*counts));
	size_t site_count = find_sites(stats, sites);
	for (const struct lock_site *site = sites; site < sites + site_count; site++) {
		const struct trace_process *process = site->heaviest->process;
		struct process_work work = diagnosis_work(diagnosis, process->pid);
		if (site->waited.weight >= MAX(LEAST_NS, work.usual_busy_ns / 100 * LEAST_PERCENT) &&
		    counts[process->index]++ < MAX_LOCK_FINDINGS)
			add_finding(diagnosis, site, &work);
	}
}

const struct diagnosis_rule lock_rule = { FINDING_LOCK, { { .analysis = &lock_stats_analysis } }, check };
