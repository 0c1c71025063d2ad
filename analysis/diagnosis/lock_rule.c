// Threads queue for a lock.
#include "analysis/diagnosis/lock_holders.h"
#include "analysis/diagnosis/rule.h"
#include "base/time_units.h"

#define MAX_LOCK_FINDINGS 2 // Of a process.
#define LEAST_NS (50 * NS_PER_MS)
#define LEAST_PERCENT 2 // These two are of the process's busy time.
#define HIGH_PERCENT 15
#define LEAST_DURATION_PERCENT 5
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
		if (!lock->waiters.count || lock->is_deadlocked || lock->is_of_tracing)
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

// `doing` is the name of a wait's purpose, or "cpu".
static void judge_holder(struct finding *finding, const char *doing)
{
	static const uint32_t causes[PURPOSE_COUNT] = {
		[PURPOSE_DISK] = FINDING_BIT(FINDING_DISK),
		[PURPOSE_NO_CPU] = FINDING_BIT(FINDING_CPU_STARVED) | FINDING_BIT(FINDING_CPU_THROTTLED),
		[PURPOSE_THROTTLED] = FINDING_BIT(FINDING_CPU_THROTTLED),
	};
	for (enum wait_purpose purpose = 0; purpose < PURPOSE_COUNT; purpose++) {
		if (strcmp(doing, wait_purpose_name(purpose)) != 0)
			continue;
		finding->caused_by |= causes[purpose];
		finding->is_beyond_stalls =
			purpose == PURPOSE_SLEEP || purpose == PURPOSE_SOCKET || purpose == PURPOSE_TASK;
	}
}

static void add_holder(struct finding *finding, const struct contended_lock *lock, const struct pool_stats *pools,
		       uint64_t duration_ns)
{
	CLEANUP(buffer_free) struct buffer where = { 0 };
	if (lock->holders.count) {
		const struct lock_place *holder = lock->holders.rows[0];
		put_place_text(&where, holder->place);
		finding_add_evidence(finding,
				     SENTENCE("Its holder was {} at {}, for {} of the time that it was seen.",
					      VALUE_TEXT(holder->doing_words), VALUE_TEXT(buffer_string(&where)),
					      VALUE_SHARE(holder->sum.weight, lock->holders.weight)));
		if (holder->sum.weight > lock->holders.weight / 2)
			judge_holder(finding, holder->doing);
		return;
	}
	for (size_t i = 0; pools && i < pools->blockers.count; i++) {
		const struct place_sum *blocker = &pools->blockers.rows[i];
		if (!blocker_holds_lock(blocker, lock, duration_ns))
			continue;
		put_place_text(&where, blocker->place);
		finding_add_evidence(finding,
				     SENTENCE("Its holder is probably the thread that was {} at {}, for {} in all.",
					      VALUE_TEXT(pool_blocker_words(blocker)),
					      VALUE_TEXT(buffer_string(&where)), VALUE_TIME(blocker->sum.weight)));
		judge_holder(finding, blocker->label);
		return;
	}
}

static void add_finding(struct diagnosis *diagnosis, const struct lock_site *site, const struct process_work *work,
			const struct pool_stats *pools)
{
	const struct contended_lock *lock = site->heaviest;
	uint64_t lost_ns = site->waited.weight, waiters = (lost_ns + work->duration_ns / 2) / MAX(work->duration_ns, 1);
	struct finding *finding = diagnosis_add(
		diagnosis, work->key, lost_ns,
		SENTENCE("Threads queue for a lock ({}){}. Hold it for less time, or share less.",
			 VALUE_TEXT(lock->type),
			 waiters > 1 ? SENTENCE(", about {} at a time", VALUE_COUNT(waiters)) : VALUE_TEXT("")));
	// A thread of the app's own that waits for a semaphore is as likely a consumer with nothing to do.
	uint64_t sure_ns = lock->is_semaphore ? site->pool_ns : lost_ns;
	finding->is_high = sure_ns >= work->usual_busy_ns / 100 * HIGH_PERCENT &&
			   sure_ns >= work->duration_ns / 100 * HIGH_DURATION_PERCENT;
	if (site->place && trace_frame_joined(site->place)->is_app_code)
		finding->place = site->place;
	// The framework's caches, and the definitions of its events, hold a few threads up as they are filled.
	if (!finding->place && site->waited.samples < FEWEST_FRAMEWORK_WAITS && site->longest_ns < NS_PER_S)
		finding->is_high = false;
	finding_add_evidence(finding, SENTENCE("{} wait{s} took {}, the longest {}.", VALUE_COUNT(site->waited.samples),
					       VALUE_TIME(lost_ns), VALUE_TIME(site->longest_ns)));
	add_holder(finding, lock, pools, work->duration_ns);
	if (site->lock_count > 1)
		finding_add_evidence(finding, SENTENCE("These are {} different locks.", VALUE_COUNT(site->lock_count)));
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
		struct process_work work = diagnosis_work_with(diagnosis, process->key, NEED_CONTENTION | NEED_WAITS);
		if (site->waited.weight >= MAX(LEAST_NS, work.usual_busy_ns / 100 * LEAST_PERCENT) &&
		    site->waited.weight >= work.duration_ns / 100 * LEAST_DURATION_PERCENT &&
		    counts[process->index]++ < MAX_LOCK_FINDINGS)
			add_finding(diagnosis, site, &work, inputs[1] ? inputs[1]->state : NULL);
	}
}

const struct diagnosis_rule lock_rule = {
	FINDING_LOCK, { { .analysis = &lock_stats_analysis }, { &pool_stats_analysis, .is_optional = true } }, check
};
