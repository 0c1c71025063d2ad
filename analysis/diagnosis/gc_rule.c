// The collector stops a process often or for long, because it allocates much or calls GC.Collect.
#include "analysis/diagnosis/rule.h"
#include "analysis/gc_stats.h"
#include "base/time_units.h"

#define NOTABLE_PERCENT 3
#define HIGH_PERCENT 10
#define INDUCED_HIGH_PERCENT 5
#define FEWEST_COLLECTIONS 3
#define LONG_PAUSE_NS (500 * NS_PER_MS)

static void add_pause_evidence(struct finding *finding, const struct gc_process *process, const struct gc_sum *sum,
			       const struct process_work *work)
{
	finding_add_evidence(finding,
			     SENTENCE("{} collection{s} ({} full) stopped it for {} in all and {} at most.",
				      VALUE_COUNT(sum->count), VALUE_COUNT(sum->by_generation[GC_GENERATIONS - 1]),
				      VALUE_TIME(sum->pause_ns), VALUE_TIME(sum->longest_pause_ns)));
	uint64_t period_ns = gc_sum_period_ns(sum, work->duration_ns);
	if (period_ns < work->duration_ns / 10 * 9)
		finding_add_evidence(finding,
				     SENTENCE("They all came within {}, and took {} of that.", VALUE_TIME(period_ns),
					      VALUE_SHARE(MIN(sum->pause_ns, period_ns), period_ns)));
	if (process->collector_cpu_ns)
		finding_add_evidence(finding, SENTENCE("The collector took {} of the process's CPU time.",
						       VALUE_SHARE(process->collector_cpu_ns, work->cpu_ns)));
	if (process->peak_heap_bytes)
		finding_add_evidence(finding,
				     SENTENCE("The heap went from {} to {}.", VALUE_BYTES(process->first_heap_bytes),
					      VALUE_BYTES(process->last_heap_bytes)));
}

static void check_induced(struct diagnosis *diagnosis, const struct gc_process *process, const struct place_sum *caller)
{
	const struct gc_sum *sum = &process->by_cause[GC_CAUSE_INDUCED];
	struct process_work work = diagnosis_work_with(diagnosis, process->thread->process->key, NEED_GC);
	uint64_t period_ns = gc_sum_period_ns(sum, work.duration_ns);
	if (!sum->count || sum->pause_ns < work.duration_ns / 100)
		return;
	struct finding *finding = diagnosis_add(
		diagnosis, work.key,
		diagnosis_stall_ns(diagnosis, work.key, sum->pause_ns) + gc_background_cpu_ns(process, sum),
		SENTENCE("Calls of GC.Collect stop the process for {} of {}.",
			 VALUE_SHARE(sum->pause_ns, work.duration_ns), VALUE_TIME(work.duration_ns)));
	finding->is_high =
		(sum->count >= FEWEST_COLLECTIONS && sum->pause_ns >= period_ns / 100 * INDUCED_HIGH_PERCENT) ||
		sum->longest_pause_ns >= LONG_PAUSE_NS;
	if (caller) {
		finding->place = caller->place;
		finding_add_evidence(
			finding, SENTENCE("This line asked for {} collection{s}.", VALUE_COUNT(caller->sum.samples)));
	}
	add_pause_evidence(finding, process, sum, &work);
	finding_set_next(finding, "gc", NULL);
}

// The allocation that uses up the budget starts a collection, so each trigger is a sample of allocation too.
static void check_allocation(struct diagnosis *diagnosis, const struct gc_stats *stats,
			     const struct gc_process *process, const struct place_sum *allocator,
			     const struct place_sum *trigger)
{
	const struct gc_sum *sum = &process->by_cause[GC_CAUSE_ALLOCATION];
	struct process_work work = diagnosis_work_with(diagnosis, process->thread->process->key, NEED_GC);
	const struct trace_frame *place = allocator ? allocator->place : trigger ? trigger->place : NULL;
	uint64_t background_ns = gc_background_cpu_ns(process, sum),
		 period_ns = gc_sum_period_ns(sum, work.duration_ns);
	uint64_t allocating_ns = gc_stats_allocation_cpu_ns(stats, process->thread->process, place);
	uint64_t collecting_ns = gc_cost_ns(sum, background_ns / 2, work.cpu_ns, work.duration_ns);
	uint64_t cost_ns = gc_cost_ns(sum, (background_ns + allocating_ns) / 2, work.cpu_ns, work.duration_ns);
	if (!sum->count || (collecting_ns < period_ns / 100 * NOTABLE_PERCENT && sum->longest_pause_ns < LONG_PAUSE_NS))
		return;
	// Pauses are long too if the collector gets no CPU. Then it has used little, and they are a symptom.
	uint64_t cpu_ns = process->collector_cpu_ns ?: UINT64_MAX; // Without a sample, it is unknown.
	struct finding *finding = diagnosis_add(
		diagnosis, work.key,
		diagnosis_stall_ns(diagnosis, work.key, sum->pause_ns) + background_ns + allocating_ns,
		SENTENCE(cpu_ns < sum->pause_ns / 2
				 ? "Garbage collections stop the process for {} of {}, and spend most of that off the "
				   "CPU."
				 : "Allocation keeps the garbage collector busy, which stops the process for {} of {}.",
			 VALUE_SHARE(sum->pause_ns, work.duration_ns), VALUE_TIME(work.duration_ns)));
	uint64_t high_ns = period_ns / 100 * HIGH_PERCENT;
	bool is_frequent = sum->count > 1 && cost_ns >= high_ns;
	finding->is_high = (is_frequent && cpu_ns >= MIN(high_ns / 2, work.cpu_ns / 4)) ||
			   (sum->longest_pause_ns >= LONG_PAUSE_NS && cpu_ns >= LONG_PAUSE_NS / 2);

	const struct gc_allocation *allocation = gc_process_allocation(process);
	finding->place = place;
	if (allocator)
		finding_add_evidence(finding, SENTENCE("This line allocated {} of {}, above all as {}.",
						       VALUE_SHARE(allocator->sum.weight, allocation->bytes),
						       VALUE_BYTES(allocation->bytes),
						       VALUE_TEXT(allocator->label ?: "an unknown type")));
	else if (trigger)
		finding_add_evidence(finding, SENTENCE("An allocation on this line started {} of the collections.",
						       VALUE_COUNT(trigger->sum.samples)));
	add_pause_evidence(finding, process, sum, &work);
	if (allocation->duration_ns)
		finding_add_evidence(finding,
				     SENTENCE("The process allocated {} a second.",
					      VALUE_BYTES(per_second(allocation->bytes, allocation->duration_ns))));
	if (allocating_ns)
		finding_add_evidence(
			finding, SENTENCE("Allocating took {} of CPU time on this line.", VALUE_TIME(allocating_ns)));
	if (allocator)
		finding_set_next(finding, "report", "-m", "alloc", "--lines", NULL);
	else
		finding_set_next(finding, "gc", NULL);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	if (trace_has_events(diagnosis_scan(diagnosis)->trace, NEED_HEAP_SNAPSHOT)) {
		diagnosis_not_checked(diagnosis, VALUE_TEXT("The trace is a snapshot of the heap, which forces a "
							    "collection. rec-trace heap reads it."));
		return;
	}
	const struct gc_stats *stats = inputs[0]->state;
	CLEANUP(place_sums_free) struct place_sums allocators = place_sums_create(&stats->small_allocations, false);
	CLEANUP(place_sums_free)
	struct place_sums triggers = place_sums_create(&stats->triggers[GC_CAUSE_ALLOCATION], false);
	CLEANUP(place_sums_free)
	struct place_sums callers = place_sums_create(&stats->triggers[GC_CAUSE_INDUCED], false);
	const struct trace_contents *contents = trace_contents(diagnosis_scan(diagnosis)->trace);
	for (size_t i = 0; i < contents->process_count; i++) {
		const struct trace_process *process = contents->processes[i];
		if (!stats->processes[i].all.count)
			continue;
		check_induced(diagnosis, &stats->processes[i], place_sums_find(&callers, process));
		check_allocation(diagnosis, stats, &stats->processes[i], place_sums_find(&allocators, process),
				 place_sums_find(&triggers, process));
	}
}

const struct diagnosis_rule gc_rule = { FINDING_GC, { { .analysis = &gc_stats_analysis } }, check };
