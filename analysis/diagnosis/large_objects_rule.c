// A process keeps allocating objects of 85,000 bytes or more. The runtime must clear each, and only a full collection
// frees them.
#include "analysis/diagnosis/rule.h"
#include "analysis/gc_stats.h"
#include "base/time_units.h"

#define FEWEST_COLLECTIONS 3
#define HIGH_PERCENT 10

static void check_process(struct diagnosis *diagnosis, const struct gc_stats *stats, const struct gc_process *process,
			  const struct place_sum *allocator, const struct place_sum *trigger)
{
	const struct gc_sum *sum = &process->by_cause[GC_CAUSE_LARGE_ALLOCATION];
	const struct gc_allocation *allocation = gc_process_allocation(process);
	const struct trace_frame *place = allocator ? allocator->place : trigger ? trigger->place : NULL;
	struct process_work work = diagnosis_work_with(diagnosis, process->thread->process->key, NEED_GC);
	uint64_t full_count = sum->by_generation[GC_GENERATIONS - 1];
	uint64_t clearing_ns = gc_stats_allocation_cpu_ns(stats, process->thread->process, place);
	uint64_t cpu_ns = clearing_ns + gc_background_cpu_ns(process, sum);
	if (sum->pause_ns + cpu_ns < work.duration_ns / 100)
		return;
	struct finding *finding = diagnosis_add(
		diagnosis, work.key, diagnosis_stall_ns(diagnosis, work.key, sum->pause_ns) + cpu_ns,
		process->sampled.large_bytes
			? SENTENCE("The process allocates {} a second in large objects, which caused {} full "
				   "collection{s}.",
				   VALUE_BYTES(per_second(allocation->large_bytes, allocation->duration_ns)),
				   VALUE_COUNT(full_count))
			: SENTENCE("Allocations of large objects caused {} full collection{s}.",
				   VALUE_COUNT(full_count)));
	finding->is_high = full_count >= FEWEST_COLLECTIONS &&
			   gc_cost_ns(sum, cpu_ns, work.cpu_ns, work.duration_ns) >=
				   gc_sum_period_ns(sum, work.duration_ns) / 100 * HIGH_PERCENT;
	finding->place = place;
	if (allocator)
		finding_add_evidence(finding, SENTENCE("This line allocated {} in large objects, above all as {}.",
						       VALUE_BYTES(allocator->sum.weight),
						       VALUE_TEXT(allocator->label ?: "an unknown type")));
	else if (trigger)
		finding_add_evidence(finding, SENTENCE("An allocation on this line started {} of the collections.",
						       VALUE_COUNT(trigger->sum.samples)));
	finding_add_evidence(finding,
			     SENTENCE("The collections stopped the process for {}, which is {} of the time.",
				      VALUE_TIME(sum->pause_ns), VALUE_SHARE(sum->pause_ns, work.duration_ns)));
	if (cpu_ns)
		finding_add_evidence(finding, SENTENCE("Clearing the memory took {} of CPU time, and collecting in the "
						       "background {}.",
						       VALUE_TIME(clearing_ns), VALUE_TIME(cpu_ns - clearing_ns)));
	finding_add_evidence(finding,
			     VALUE_TEXT("Only a full collection frees an object of 85,000 bytes or more. Reuse "
					"such buffers, for example through ArrayPool."));
	finding_set_next(finding, "gc", NULL);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct gc_stats *stats = inputs[0]->state;
	CLEANUP(place_sums_free) struct place_sums allocators = place_sums_create(&stats->large_allocations, false);
	CLEANUP(place_sums_free)
	struct place_sums triggers = place_sums_create(&stats->triggers[GC_CAUSE_LARGE_ALLOCATION], false);
	for (size_t i = 0; i < trace_contents(diagnosis_scan(diagnosis)->trace)->process_count; i++) {
		const struct gc_process *process = &stats->processes[i];
		if (process->by_cause[GC_CAUSE_LARGE_ALLOCATION].count)
			check_process(diagnosis, stats, process, place_sums_find(&allocators, process->thread->process),
				      place_sums_find(&triggers, process->thread->process));
	}
}

const struct diagnosis_rule large_objects_rule = { FINDING_LARGE_OBJECTS,
						   { { .analysis = &gc_stats_analysis } },
						   check };
