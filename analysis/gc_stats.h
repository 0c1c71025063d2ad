// What each process's garbage collector did within a scope. The verb `gc` shows it, and the rules of `diagnose` read
// it.
//
// A collection stops all of a process, so a scope of threads or requests selects their whole processes. A collection
// counts if it starts within the scope's times; the time paused is cut to them.
#pragma once
#include "analysis/analysis.h"
#include "analysis/categories.h"
#include "analysis/longest.h"
#include "events/gc_pauses.h"
#include "trace/stack_sums.h"

enum gc_cause {
	GC_CAUSE_ALLOCATION, // Of small objects; also all rare reasons.
	GC_CAUSE_LARGE_ALLOCATION,
	GC_CAUSE_INDUCED,
	GC_CAUSE_COUNT,
};

struct gc_sum {
	uint64_t count, by_generation[GC_GENERATIONS], background_count;
	uint64_t pause_ns, longest_pause_ns; // Of whole collections.
	uint64_t first_ns, last_ns;	     // The earliest and the latest start.
};

// The time in which these collections went on, by which to judge their cost: trouble need not fill a recording. It is a
// second at least, unless the scope is shorter.
uint64_t gc_sum_period_ns(const struct gc_sum *sum, uint64_t scope_ns);

// Their pauses and other CPU time as one figure, for a share of the clock's time. A process that keeps four CPUs busy
// is set back by a quarter of that CPU time.
static inline uint64_t gc_cost_ns(const struct gc_sum *sum, uint64_t cpu_ns, uint64_t process_cpu_ns, uint64_t scope_ns)
{
	double busy_cpus = process_cpu_ns > scope_ns && scope_ns ? (double)process_cpu_ns / (double)scope_ns : 1;
	return sum->pause_ns + (uint64_t)((double)cpu_ns / busy_cpus);
}

struct gc_allocation {
	uint64_t bytes, large_bytes;
	uint64_t duration_ns; // In which they were allocated; 0 if they are not known.
};

struct gc_process {
	const struct trace_thread *thread; // Any of its own in the scope; NULL if the scope has none.
	struct gc_sum all, by_cause[GC_CAUSE_COUNT];
	uint64_t paused_ns;
	uint64_t collector_cpu_ns, background_cpu_ns; // By CPU samples. The second is a part of the first.
	uint64_t promoted_bytes;
	uint64_t first_heap_bytes, last_heap_bytes, peak_heap_bytes; // After a collection; 0 if unknown.
	uint32_t heap_count;					     // The most; 0 if unknown.
	struct gc_allocation sampled;				     // From allocation events.
	// From the heap's growth between collections. It lacks the large objects that die within a background one.
	struct gc_allocation grown;

	// For the scan: what the last collection left.
	bool has_baseline;
	uint64_t baseline_bytes[GC_HEAP_PARTS];
	uint64_t growth_start_ns;
};

// The better of the two estimates.
static inline const struct gc_allocation *gc_process_allocation(const struct gc_process *process)
{
	return process->sampled.duration_ns ? &process->sampled : &process->grown;
}

// The part of the background collector's CPU time that falls to these of the process's collections.
static inline uint64_t gc_background_cpu_ns(const struct gc_process *process, const struct gc_sum *sum)
{
	uint64_t all = process->all.background_count;
	return all ? process->background_cpu_ns / all * sum->background_count : 0;
}

struct kept_collection {
	struct longest_key key;
	struct gc_collection collection; // Its process_key is the process's index, and its cause a stack of lines.
};

// Start with a zeroed struct, and set the first two members.
struct gc_stats {
	size_t collection_limit;
	bool sums_allocations;

	struct gc_process *processes; // By index.
	struct longest collections;   // Of struct kept_collection.
	// These have stacks of lines, by process. Collections weigh their pause, and have their reason as a label.
	struct stack_sums triggers[GC_CAUSE_COUNT], small_allocations, large_allocations;
	struct stack_sums allocation_cpu; // CPU time in the allocator, with the kernel's for it.

	const struct trace_scan *scan;
	struct gc_pauses pauses;
	struct categorizer categorizer;
};

// The stats must not move until the scan has ended.
void gc_stats_listen(struct gc_stats *stats, struct trace_scan *scan);
// What a line of the app, which may be NULL, spent in the allocator: clearing memory, and faulting it in.
uint64_t gc_stats_allocation_cpu_ns(const struct gc_stats *stats, const struct trace_process *process,
				    const struct trace_frame *place);
void gc_stats_free(struct gc_stats *stats);

// For rules. Its state is a struct gc_stats with the allocations, and it has no result.
extern const struct analysis gc_stats_analysis;
