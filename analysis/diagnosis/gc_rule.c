// The collector stops a process often or for long, because it allocates much or calls GC.Collect.
#include "analysis/diagnosis/rule.h"
#include "analysis/gc_stats.h"
#include "base/time_units.h"

#define NOTABLE_PERCENT 3
#define HIGH_PERCENT 15
#define INDUCED_HIGH_PERCENT 5
#define FEWEST_COLLECTIONS 3
#define LONG_PAUSE_NS (500 * NS_PER_MS)

// Zeroed if the process has none.
static struct place_sum heaviest_place(const struct place_sums *places, const struct gc_process *process)
{
	const struct place_sum *found = place_sums_find(places, process->thread->process);
	return found ? *found : (struct place_sum){ 0 };
}

static void add_pause_evidence(struct finding *finding, const struct gc_process *process, const struct gc_sum *sum,
			       const struct process_work *work)
{
	finding_add_evidence(finding,
			     SENTENCE("{} collections, {} of them full, stopped it for {} in all and {} at most.",
				      VALUE_COUNT(sum->count), VALUE_COUNT(sum->by_generation[GC_GENERATIONS - 1]),
				      VALUE_TIME(sum->pause_ns), VALUE_TIME(sum->longest_pause_ns)));
	if (process->collector_cpu_ns)
		finding_add_evidence(finding, SENTENCE("The collector took {} of the process's CPU time.",
						       VALUE_SHARE(process->collector_cpu_ns, work->cpu_ns)));
	if (process->peak_heap_bytes)
		finding_add_evidence(finding, SENTENCE("The heap went from {} to {}, and {} survived collections.",
						       VALUE_BYTES(process->first_heap_bytes),
						       VALUE_BYTES(process->last_heap_bytes),
						       VALUE_BYTES(process->promoted_bytes)));
}

// Pauses are long too if the collector gets no CPU. Then it has not used much, and they are a symptom.
static bool collector_worked(const struct gc_process *process, const struct process_work *work, unsigned percent)
{
	return !work->cpu_ns || process->collector_cpu_ns >= work->duration_ns / 100 * percent / 2 ||
	       process->collector_cpu_ns >= work->cpu_ns / 4;
}

static void check_induced(struct diagnosis *diagnosis, const struct gc_process *process,
			  const struct place_sums *callers)
{
	const struct gc_sum *sum = &process->by_cause[GC_CAUSE_INDUCED];
	struct process_work work = diagnosis_work(diagnosis, process->thread->process->pid);
	if (!sum->count || sum->pause_ns < work.duration_ns / 100)
		return;
	struct finding *finding = diagnosis_add(diagnosis, work.pid,
						diagnosis_stall_ns(diagnosis, work.pid, sum->pause_ns) +
							gc_background_cpu_ns(process, sum),
						SENTENCE("Calls of GC.Collect stop the process for {} of the time.",
							 VALUE_SHARE(sum->pause_ns, work.duration_ns)));
	finding->is_high =
		(sum->count >= FEWEST_COLLECTIONS && sum->pause_ns >= work.duration_ns / 100 * INDUCED_HIGH_PERCENT) ||
		sum->longest_pause_ns >= LONG_PAUSE_NS;
	struct place_sum caller = heaviest_place(callers, process);
	finding->place = caller.place;
	if (caller.place)
		finding_add_evidence(finding,
				     SENTENCE("This line asked for {} of them.", VALUE_COUNT(caller.sum.samples)));
	add_pause_evidence(finding, process, sum, &work);
	finding_set_next(finding, "gc", NULL);
}

static void check_allocation(struct diagnosis *diagnosis, const struct gc_process *process,
			     const struct place_sums *allocators, const struct place_sums *triggers)
{
	const struct gc_sum *sum = &process->by_cause[GC_CAUSE_ALLOCATION];
	struct process_work work = diagnosis_work(diagnosis, process->thread->process->pid);
	uint64_t background_cpu_ns = gc_background_cpu_ns(process, sum), percent_ns = work.duration_ns / 100;
	bool has_long_pause = sum->longest_pause_ns >= LONG_PAUSE_NS;
	if (!sum->count || (sum->pause_ns + background_cpu_ns < NOTABLE_PERCENT * percent_ns && !has_long_pause))
		return;
	const struct gc_allocation *allocation = gc_process_allocation(process);
	struct result_value share = VALUE_SHARE(MIN(sum->pause_ns, work.duration_ns), work.duration_ns);
	struct finding *finding = diagnosis_add(
		diagnosis, work.pid, diagnosis_stall_ns(diagnosis, work.pid, sum->pause_ns) + background_cpu_ns,
		allocation->duration_ns
			? SENTENCE("Garbage collections stop the process for {} of the time. It allocates {} a second.",
				   share, VALUE_BYTES(per_second(allocation->bytes, allocation->duration_ns)))
			: SENTENCE("Garbage collections stop the process for {} of the time.", share));
	bool is_frequent = sum->count >= FEWEST_COLLECTIONS &&
			   sum->pause_ns + background_cpu_ns / 2 >= HIGH_PERCENT * percent_ns &&
			   collector_worked(process, &work, HIGH_PERCENT);
	finding->is_high =
		is_frequent || (has_long_pause && (!work.cpu_ns || process->collector_cpu_ns >= LONG_PAUSE_NS / 2));

	// The allocation that uses up the budget starts a collection, so each start is a sample of allocation too.
	struct place_sum allocator = heaviest_place(allocators, process), trigger = heaviest_place(triggers, process);
	finding->place = allocator.place ?: trigger.place;
	if (allocator.place)
		finding_add_evidence(finding, SENTENCE("This line allocated {} of the bytes, above all as {}.",
						       VALUE_SHARE(allocator.sum.weight, allocation->bytes),
						       VALUE_TEXT(allocator.label ?: "an unknown type")));
	else if (trigger.place)
		finding_add_evidence(finding, SENTENCE("An allocation on this line started {} of the collections.",
						       VALUE_COUNT(trigger.sum.samples)));
	add_pause_evidence(finding, process, sum, &work);
	if (!collector_worked(process, &work, HIGH_PERCENT) && sum->pause_ns >= HIGH_PERCENT * percent_ns)
		finding_add_evidence(finding, VALUE_TEXT("The collector spent most of its pauses off the CPU."));
	if (allocator.place)
		finding_set_next(finding, "report", "-m", "alloc", "--lines", NULL);
	else
		finding_set_next(finding, "gc", NULL);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct gc_stats *stats = inputs[0]->state;
	CLEANUP(place_sums_free) struct place_sums allocators = place_sums_create(&stats->small_allocations, false);
	CLEANUP(place_sums_free)
	struct place_sums triggers = place_sums_create(&stats->triggers[GC_CAUSE_ALLOCATION], false);
	CLEANUP(place_sums_free)
	struct place_sums callers = place_sums_create(&stats->triggers[GC_CAUSE_INDUCED], false);
	for (size_t i = 0; i < trace_contents(diagnosis_scan(diagnosis)->trace)->process_count; i++) {
		if (!stats->processes[i].all.count)
			continue;
		check_induced(diagnosis, &stats->processes[i], &callers);
		check_allocation(diagnosis, &stats->processes[i], &allocators, &triggers);
	}
}

const struct diagnosis_rule gc_rule = { FINDING_GC, { { .analysis = &gc_stats_analysis } }, check };
