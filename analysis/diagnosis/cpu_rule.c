// One function of the app, with the other code that it calls, takes much of the CPU.
#include "analysis/diagnosis/thread_use.h"
#include "base/time_units.h"

#define MIN_SAMPLES 20
#define MIN_PERCENT_OF_ALL 10 // Of the process's CPU time.
// Shares of the process's own CPU time.
#define MIN_PERCENT 20
#define HIGH_PERCENT 40
#define HIGH_PERCENT_OF_REST 60 // Without the other hot function, which may be another trouble.
// Shares of one CPU.
#define MIN_CPU_PERCENT 5
#define HIGH_CPU_PERCENT 15
#define HIGH_CPU_PERCENT_OUTSIDE_REQUESTS 40
// A service under full load spends its time somewhere. That is no fault while each request is quick.
#define HIGH_NS_PER_REQUEST (2 * NS_PER_MS)

static void check_spot(struct diagnosis *diagnosis, const struct process_use *process, size_t rank)
{
	const struct hot_spot *spot = &process->hottest[rank];
	const struct process_work *work = &process->work;
	uint64_t cpu_ns = spot->sum.weight;
	if (spot->sum.samples < MIN_SAMPLES || cpu_ns < process->own_ns / 100 * MIN_PERCENT ||
	    cpu_ns < work->cpu_ns / 100 * MIN_PERCENT_OF_ALL || cpu_ns < work->duration_ns / 100 * MIN_CPU_PERCENT ||
	    !work->duration_ns)
		return;
	struct finding *finding =
		diagnosis_add(diagnosis, work->key, cpu_ns,
			      SENTENCE("{} takes {} of the process's CPU time, which is {} of one CPU.",
				       VALUE_TEXT(spot->function->short_name), VALUE_SHARE(cpu_ns, work->cpu_ns),
				       VALUE_SHARE(cpu_ns, work->duration_ns)));
	finding->place = spot->line;
	finding_set_next(finding, "report", "--lines", NULL);

	// Where triage records only some of the requests, so few of the samples have one.
	double recorded_share = process->recorded_request_count / MAX(process->request_weight, 1);
	bool serves_requests = spot->route && spot->request_ns >= cpu_ns * recorded_share / 4;
	uint64_t each_ns = serves_requests ? spot->route_ns / spot->route_request_count : 0;
	bool is_costly =
		serves_requests ? each_ns >= HIGH_NS_PER_REQUEST && cpu_ns >= work->duration_ns / 100 * HIGH_CPU_PERCENT
				: cpu_ns >= work->duration_ns / 100 * HIGH_CPU_PERCENT_OUTSIDE_REQUESTS;
	uint64_t rest_ns = process->own_ns - MIN(process->hottest[!rank].sum.weight, process->own_ns);
	finding->is_high = is_costly && (cpu_ns >= process->own_ns / 100 * HIGH_PERCENT ||
					 cpu_ns >= rest_ns / 100 * HIGH_PERCENT_OF_REST);

	if (serves_requests)
		finding_add_evidence(finding, SENTENCE("It takes {}{} a request, in {} request{s} for {}.",
						       VALUE_TEXT(spot->has_cut_requests ? "at least " : ""),
						       VALUE_TIME(each_ns), VALUE_COUNT(spot->route_request_count),
						       VALUE_TEXT(spot->route->title)));
	finding_add_evidence(finding, SENTENCE("It is in {} of {} CPU samples, and {} of those are at this place.",
					       VALUE_COUNT(spot->sum.samples), VALUE_COUNT(process->cpu_samples),
					       VALUE_SHARE(spot->line_ns, cpu_ns)));
	if (spot->leaf != spot->function && spot->leaf->named && spot->leaf_ns >= cpu_ns / 4)
		finding_add_evidence(finding, SENTENCE("{} of its time is in {}.", VALUE_SHARE(spot->leaf_ns, cpu_ns),
						       VALUE_TEXT(trace_frame_title(spot->leaf))));
}

static void check_route(struct diagnosis *diagnosis, const struct process_use *process)
{
	const struct hot_spot *spot = &process->hottest_route;
	const struct process_work *work = &process->work;
	if (spot->sum.samples < MIN_SAMPLES || spot->sum.weight / spot->route_request_count < HIGH_NS_PER_REQUEST)
		return;
	uint64_t cpu_ns = spot->sum.weight * (process->request_weight / process->recorded_request_count);
	cpu_ns = MIN(cpu_ns, process->own_ns);
	if (cpu_ns < process->own_ns / 100 * MIN_PERCENT || cpu_ns < work->duration_ns / 100 * MIN_CPU_PERCENT)
		return;
	struct finding *finding =
		diagnosis_add(diagnosis, work->key, cpu_ns,
			      SENTENCE("Requests for {} take {} of the process's CPU time outside the app's own code, "
				       "as in reading a request or writing a reply.",
				       VALUE_TEXT(spot->route->title), VALUE_SHARE(cpu_ns, work->cpu_ns)));
	finding->is_high =
		cpu_ns >= process->own_ns / 100 * HIGH_PERCENT && cpu_ns >= work->duration_ns / 100 * HIGH_CPU_PERCENT;
	finding_add_evidence(finding, SENTENCE("That is {}{} a request, in {} request{s}.",
					       VALUE_TEXT(spot->has_cut_requests ? "at least " : ""),
					       VALUE_TIME(spot->sum.weight / spot->route_request_count),
					       VALUE_COUNT(spot->route_request_count)));
	if (spot->leaf)
		finding_add_evidence(finding, SENTENCE("{} of it is in {} and what that calls.",
						       VALUE_SHARE(spot->leaf_ns, spot->sum.weight),
						       VALUE_TEXT(trace_frame_title(spot->leaf))));
	finding_set_next(finding, "report", "--route", spot->route->title, NULL);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct trace *trace = diagnosis_scan(diagnosis)->trace;
	if (!trace_has_role(trace, ROLE_CPU_SAMPLE) && trace_has_role(trace, ROLE_THREAD_SAMPLE)) {
		diagnosis_not_checked(
			diagnosis,
			VALUE_TEXT("The trace has only the runtime's samples, which count waiting threads too."));
		return;
	}
	if (!diagnosis_require(diagnosis, NEED_CPU))
		return;
	const struct thread_use *use = inputs[0]->state;
	const struct process_use *process;
	MAP_FOR_EACH(process, &use->processes) {
		for (size_t rank = 0; rank < ARRAY_SIZE(process->hottest); rank++)
			check_spot(diagnosis, process, rank);
		check_route(diagnosis, process);
	}
}

const struct diagnosis_rule cpu_rule = { FINDING_CPU, { { .analysis = &thread_use_analysis } }, check };
