// What each process's JIT compiled within a scope. The verb `jit` shows it, and the rule of `diagnose` reads it.
//
// A compilation lasts from Method/JittingStarted to the method's load on the same thread, and counts if it starts
// within the scope. That is time on the clock, so it includes the thread's waits for a CPU and for collections.
#pragma once
#include "analysis/analysis.h"
#include "analysis/longest.h"
#include "events/method_events.h"
#include "trace/stack_sums.h"

struct jit_sum {
	uint64_t count, time_ns;
	// By the thread of tiered compilation, for which nobody waits.
	uint64_t background_count, background_ns;
	uint64_t il_bytes, native_bytes;
};

void jit_sum_add(struct jit_sum *sum, const struct jit_sum *more);

struct compilation {
	struct longest_key key;
	const struct trace_thread *thread;
	const struct recorded_file *file;
	uint64_t address; // Of the code.
	uint32_t il_bytes, native_bytes;
	const char *tier;
	bool is_background, is_dynamic;
};

// The compilations of one tier, or of one module.
struct jit_group {
	struct compilation first;
	struct jit_sum sum;
};

// The foreground compilations of dynamic methods under one line of the app that repeat earlier ones there: they differ
// only in the numbers within their names.
struct jit_repeats {
	const struct trace_process *process;
	const struct trace_frame *place;  // May be NULL.
	const struct recorded_file *file; // These two are of one of them.
	uint64_t address;
	uint64_t count, time_ns, first_ns, last_ns;
};

// Start with a zeroed struct, and set the first members.
struct jit_stats {
	size_t compilation_limit;
	// May be NULL. It gets each compilation, with its method and the lines that waited for it.
	void (*visit)(void *context, const struct compilation *compilation, const struct dotnet_method *method,
		      const struct trace_stack *stack);
	void *context;

	struct jit_sum *processes;   // By index.
	struct map tiers, modules;   // Of struct jit_group, for each process.
	struct longest compilations; // Of struct compilation.
	struct stack_sums callers;   // The foreground time, by process, with lines.
	struct map repeats;	     // Of struct jit_repeats.
	uint64_t untimed_count;	     // Methods whose start is not in the trace. They count, with no time.

	const struct trace_scan *scan;
	struct map threads; // Their open compilations, by index.
	struct map shapes;  // The set of the hashes of what may be repeated.
	bool *types;
	struct buffer text;
};

// The stats must not move until the scan has ended.
void jit_stats_listen(struct jit_stats *stats, struct trace_scan *scan);
void jit_stats_free(struct jit_stats *stats);

// For rules. Its state is a struct jit_stats, and it has no result.
extern const struct analysis jit_stats_analysis;
