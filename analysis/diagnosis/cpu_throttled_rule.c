// The process's cgroup uses up its CPU quota, and the kernel stops it until the next period.
#include "analysis/diagnosis/cpu_waits.h"
#include "analysis/diagnosis/thread_use.h"
#include "base/time_units.h"
#include "events/gap_kinds.h"

// Shares of the scope's time in which it was stopped.
#define MIN_PERCENT 1
#define HIGH_PERCENT 10
#define SHORTEST_PERIOD_NS (3 * NS_PER_S)
// A function is named only if making it cheaper would help.
#define FEWEST_HOT_SAMPLES 3
#define HOT_PERCENT 20

static void check_process(struct diagnosis *diagnosis, const struct process_cpu_waits *waits,
			  const struct process_use *process)
{
	const struct process_work *work = &process->work;
	if (!waits->stopped_ns || waits->stopped_ns < work->duration_ns / 100 * MIN_PERCENT)
		return;
	// The trouble may take up only a part of a long recording.
	uint64_t period_ns = waits->last_stop_ns - MIN(waits->first_stop_ns, waits->last_stop_ns);
	period_ns = MIN(MAX(period_ns, SHORTEST_PERIOD_NS), work->duration_ns);
	// Before Linux 6.18, a thread that wakes in a throttled cgroup seems only to wait for a CPU.
	uint64_t thread_ns = waits->throttled_ns + waits->long_wakeups_ns;
	struct finding *finding = diagnosis_add(
		diagnosis, work->key, MAX(thread_ns, diagnosis_stall_ns(diagnosis, work->key, waits->stopped_ns)),
		SENTENCE("The container uses up its CPU limit, so the kernel stopped the process for {} of {}. "
			 "Raise the limit, or use less CPU.",
			 VALUE_SHARE(MIN(waits->stopped_ns, period_ns), period_ns), VALUE_TIME(period_ns)));
	finding->is_high = waits->stopped_ns >= period_ns / 100 * HIGH_PERCENT;
	finding_add_evidence(finding, SENTENCE("It was stopped {} time{s}, for up to {}, and got {} of one CPU.",
					       VALUE_COUNT(waits->stop_count), VALUE_TIME(waits->longest_stop_ns),
					       VALUE_SHARE(waits->cpu_ns, work->duration_ns)));
	const struct hot_spot *hottest = process->hottest;
	if (hottest->sum.samples >= FEWEST_HOT_SAMPLES && hottest->sum.weight >= work->cpu_ns / 100 * HOT_PERCENT) {
		finding->place = hottest->line;
		finding_add_evidence(finding, SENTENCE("The process's hottest code is {}, with {} of its CPU time.",
						       VALUE_TEXT(trace_frame_title(hottest->function)),
						       VALUE_SHARE(hottest->sum.weight, work->cpu_ns)));
	}
	finding_set_next(finding, "report", "--metric", "off-cpu", NULL);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct trace_contents *contents = trace_contents(diagnosis_scan(diagnosis)->trace);
	for (size_t i = 0; i < contents->gap_count; i++) {
		if (strcmp(contents->gaps[i].kind, gap_kinds[GAP_WAITS_THROTTLING_HIDDEN].name) == 0) {
			diagnosis_not_checked(diagnosis, VALUE_TEXT(contents->gaps[i].text));
			return;
		}
	}
	const struct cpu_waits *waits = inputs[0]->state;
	const struct thread_use *use = inputs[1]->state;
	const struct process_cpu_waits *process;
	MAP_FOR_EACH(process, &waits->processes)
		check_process(diagnosis, process, map_get(&use->processes, process->key));
}

const struct diagnosis_rule cpu_throttled_rule = {
	FINDING_CPU_THROTTLED, { { .analysis = &cpu_waits_analysis }, { .analysis = &thread_use_analysis } }, check
};
