// A service or a database that a process calls is slow, hangs or fails.
//
// A call counts only for the time in which its process could have taken the answer, so the collector's pauses, a CPU
// quota and a starved pool do not make it slow.
#include "analysis/diagnosis/rule.h"
#include "analysis/request_stats.h"
#include "analysis/request_values.h"

#define MAX_FINDINGS 3 // For a process.
#define FEWEST_SLOW_CALLS 3
#define FEWEST_FAILURES 5
#define NOTABLE_MEAN_NS (25 * NS_PER_MS)
#define HANGING_NS (5 * NS_PER_S)

struct verdict {
	const struct target_stats *target;
	bool is_slow, is_failing, is_blocked_on, is_high;
	uint64_t lost_ns;
};

static struct verdict judge(const struct target_stats *target, const struct process_work *work, bool serves_requests)
{
	struct verdict verdict = { .target = target };
	bool is_in_requests = 2 * target->count_in_requests > target->count;
	bool is_mostly_slow =
		MIN(target->slow_count, is_in_requests ? target->request_count : UINT64_MAX) >= FEWEST_SLOW_CALLS &&
		3 * target->slow_count >= target->count;
	bool has_stalls = target->very_slow_count >= FEWEST_SLOW_CALLS || target->longest_callee_ns >= HANGING_NS;
	bool is_notable =
		target->count >= FEWEST_SLOW_CALLS &&
		weighted(target->callee_ns, target->weight) >= work->duration_ns / 4 &&
		(target->callee_ns / target->count >= NOTABLE_MEAN_NS || target->slow_count >= FEWEST_SLOW_CALLS);
	verdict.is_slow = is_mostly_slow || has_stalls || is_notable || target->very_slow_count;
	verdict.is_failing = target->error_count >= FEWEST_FAILURES && 20 * target->error_count >= target->count;

	// Outside requests, rare calls may export telemetry, and beside a busy service very long ones may be long
	// polls.
	bool holds_up_work =
		target->count_in_requests || (weighted(target->callee_ns, target->weight) >= work->duration_ns / 2 &&
					      (!serves_requests || target->longest_callee_ns < HANGING_NS));
	// If threads block on the calls, that is the fault.
	verdict.is_blocked_on = 2 * target->blocked_ns > target->latency_ns && !has_stalls;
	verdict.is_high = ((is_mostly_slow || has_stalls) && holds_up_work && !verdict.is_blocked_on) ||
			  (verdict.is_failing && 5 * target->error_count >= target->count);

	// Where the process is seen to cause much of the calls' time, it has likely caused the rest too.
	if (!verdict.is_high && !target->very_slow_count && target->callee_ns < target->total_ns / 4 * 3)
		verdict.is_slow = false;

	if (verdict.is_slow) {
		// Calls that overlap cost a request their time only once.
		verdict.lost_ns = is_mostly_slow || has_stalls ? target->slow_ns : target->callee_ns;
		verdict.lost_ns = is_in_requests ? MIN(verdict.lost_ns, target->latency_ns) : verdict.lost_ns;
	}
	verdict.lost_ns = weighted(MAX(verdict.lost_ns, verdict.is_failing ? target->error_ns : 0), target->weight);
	return verdict;
}

static void add_evidence(struct finding *finding, const struct target_stats *target)
{
	if (target->duration.count)
		finding_add_evidence(finding,
				     SENTENCE("Of {} recorded call{s}, half took {} or more, and the longest {}.",
					      VALUE_COUNT(target->duration.count), VALUE_TIME(target->duration.p50_ns),
					      VALUE_TIME(target->duration.max_ns)));
	if (target->cut_count > target->count / 10)
		finding_add_evidence(finding,
				     SENTENCE("Sampling cut {} of them short, so they take longer than these figures.",
					      VALUE_SHARE(target->cut_count, target->count)));
	if (target->open_count && target->longest_callee_ns >= VERY_SLOW_CALL_NS)
		finding_add_evidence(finding, SENTENCE("Calls without an answer when the recording ended: {}.",
						       VALUE_COUNT(target->open_count)));
	if (target->error_count && target->error_status)
		finding_add_evidence(finding,
				     SENTENCE("Failed calls: {}, the last with the status {}.",
					      VALUE_COUNT(target->error_count), VALUE_INTEGER(target->error_status)));
	else if (target->error_count)
		finding_add_evidence(
			finding, SENTENCE("Calls that ended in an exception: {}.", VALUE_COUNT(target->error_count)));
	const struct route_stats *route = target->heaviest_route;
	if (route) {
		const struct call_group *group = map_get(&route->account.groups, target->target->index);
		finding_add_evidence(finding, SENTENCE("The calls are {} of the time of {}.",
						       VALUE_SHARE(group->latency_ns, route->account.total_ns),
						       VALUE_TEXT(route->route->title)));
	}
	if (target->queue_ns > target->total_ns / 10)
		finding_add_evidence(finding, SENTENCE("They waited for a connection for {} of their time.",
						       VALUE_SHARE(target->queue_ns, target->total_ns)));
	if (target->callee_ns < target->total_ns / 10 * 9)
		finding_add_evidence(
			finding,
			SENTENCE("Another {} is not counted: the process was paused, or short of threads or CPU.",
				 VALUE_TIME(target->total_ns - target->callee_ns)));
}

static void add_finding(struct diagnosis *diagnosis, const struct verdict *verdict)
{
	const struct target_stats *target = verdict->target;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	buffer_text(&text, target->target->kind == CALL_HTTP ? "The HTTP call " : "The SQL command ");
	put_short_target(&text, target->target);
	struct result_value name = VALUE_TEXT(buffer_string(&text));
	struct result_value cause = VALUE_TEXT(
		2 * target->queue_ns > target->total_ns
			? " Most of that is a wait for a connection: a new one, or a free one of the client's pool."
			: "");
	// A mean would count the calls that the recording cut short, or leave out what was taken off them.
	struct result_value summary =
		verdict->is_failing
			? SENTENCE("{} fails {} of the time.", name, VALUE_SHARE(target->error_count, target->count))
		: target->open_count > target->duration.count
			? SENTENCE("{} hangs: {} of {} call{s} had no answer when the recording ended, one after {}.{}",
				   name, VALUE_COUNT(target->open_count), VALUE_COUNT(target->count),
				   VALUE_TIME(target->longest_open_ns), cause)
		: target->slow_count && target->duration.p50_ns < SLOW_CALL_NS
			? SENTENCE("{} is slow at times: {} of the calls take {} or more on average.{}", name,
				   VALUE_SHARE(target->slow_count, target->count),
				   VALUE_TIME(target->slow_ns / target->slow_count), cause)
			: SENTENCE("{} is slow: it typically takes {}{}.{}", name,
				   VALUE_TEXT(target->cut_count > target->count / 10 ? "at least " : ""),
				   VALUE_TIME(target->duration.p50_ns), cause);
	struct finding *finding = diagnosis_add(diagnosis, target->target->process->key, verdict->lost_ns, summary);
	finding->is_high = verdict->is_high;
	finding->place = target->vote.site ? target->vote.site->frame : NULL;
	finding->is_failure = verdict->is_failing;
	if (verdict->is_failing)
		finding->causes |= FINDING_BIT(FINDING_EXCEPTIONS);
	if (verdict->is_blocked_on)
		finding->caused_by |= FINDING_BIT(FINDING_THREAD_POOL);
	add_evidence(finding, target);
	if (target->heaviest_route)
		finding_set_next(finding, "requests", "--route", target->heaviest_route->route->title, NULL);
	else
		finding_set_next(finding, "requests", NULL);
}

static int compare_verdicts(const void *left, const void *right)
{
	const struct verdict *a = left, *b = right;
	return b->is_high - a->is_high   ?: (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns)
	       ?: (a->target > b->target) - (a->target < b->target);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct request_stats *stats = inputs[0]->state;
	if (trace_scope_recorded(stats->time.trace, NEED_HTTP_CALLS | NEED_SQL_CALLS, stats->time.scope) !=
	    RECORDED_YES) {
		diagnosis_not_checked(
			diagnosis, VALUE_TEXT("Outgoing calls were not recorded. Record again with --profile triage."));
		return;
	}
	size_t process_count = trace_contents(stats->time.trace)->process_count, count = 0;
	CLEANUP(freep) uint64_t *request_counts = xcalloc(process_count + 1, sizeof(uint64_t));
	CLEANUP(freep) unsigned *finding_counts = xcalloc(process_count + 1, sizeof(unsigned));
	CLEANUP(freep) struct verdict *verdicts = xcalloc(stats->target_count + 1, sizeof(*verdicts));
	for (size_t i = 0; i < stats->route_count; i++)
		request_counts[stats->routes[i].route->process->index] += stats->routes[i].count;
	for (size_t i = 0; i < stats->target_count; i++) {
		const struct target_stats *target = &stats->targets[i];
		const struct trace_process *process = target->target->process;
		struct process_work work = diagnosis_work(diagnosis, process->key);
		// A worker may answer a few probes of its health.
		verdicts[count] = judge(target, &work, request_counts[process->index] > target->count);
		count += verdicts[count].is_slow || verdicts[count].is_failing;
	}
	qsort(verdicts, count, sizeof(*verdicts), compare_verdicts);
	for (size_t i = 0; i < count; i++)
		if (finding_counts[verdicts[i].target->target->process->index]++ < MAX_FINDINGS)
			add_finding(diagnosis, &verdicts[i]);
}

const struct diagnosis_rule dependency_rule = { FINDING_DEPENDENCY,
						{ { .analysis = &request_stats_analysis } },
						check };
