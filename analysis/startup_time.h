// Divides the start of one process on the clock. Each moment goes to one part, so the parts add up to the time.
//
// A moment at which no thread runs is a wait. Otherwise it is assembly loading if any thread loads one; or the JIT's if
// any compiles; or goes by the next CPU sample. The runtime's background threads do not count, since nobody waits for
// them.
#pragma once
#include "analysis/categories.h"
#include "analysis/jit_stats.h"
#include "trace/metric.h"

enum startup_part {
	PART_RUNTIME,
	PART_ASSEMBLY_LOADING,
	PART_TYPE_LOADING,
	PART_JIT,
	PART_APP,
	PART_LIBRARIES,
	PART_WAITS,
	PART_NO_CPU,
	PART_NO_REQUEST,
	PART_RECORDING,
	PART_UNKNOWN,
	PART_COUNT,
};

#define MAX_STARTUP_PHASES 3

struct startup_phase {
	uint64_t from_ns, to_ns;
	uint64_t request_ns; // If not 0, the app is ready, and nothing is asked of it until then.
	uint64_t parts_ns[PART_COUNT];
	// The most that precompiled code could save: compiling, and running code that is not optimized.
	uint64_t savable_ns;
};

// Time by assembly, by the app's line, or by line and cause of waiting.
struct startup_sum {
	const char *name;
	const struct trace_frame *place;
	uint64_t time_ns, count;
	uint64_t jit_ns, wait_ns, savable_ns;
};

// Start with a zeroed struct, and set the first members.
struct startup_time {
	const struct trace_process *process;
	uint64_t until_ns;	 // Later times are left out. It is lowered if they hold too much.
	const char *ready_event; // Borrowed. By default ASP.NET Core's.

	// What the scan finds. Each is 0 if it finds none.
	uint64_t main_ns;
	uint64_t ready_ns;
	uint64_t host_starting_ns; // The last time that a stack was in the generic host's StartAsync.
	bool is_cut;		   // until_ns was lowered.
	bool has_waits, has_samples, has_compilations, has_loads;
	// Of struct startup_sum, after startup_time_divide.
	struct map jit_by_assembly, loads_by_assembly, by_place, waits;

	const struct trace_scan *scan;
	struct jit_stats jit;
	struct categorizer categorizer;
	struct map threads, module_flags;
	bool has_plain_modules; // Some compiled method's assembly is not ReadyToRun, or that is unknown.
	bool *types;
	struct startup_stretch *stretches;
	size_t stretch_count, stretch_capacity;
};

// It must not move until the scan has ended.
void startup_time_listen(struct startup_time *time, struct trace_scan *scan);
// The phases follow each other, and have only their times so far.
void startup_time_divide(struct startup_time *time, struct startup_phase *phases, size_t count);
void startup_time_free(struct startup_time *time);
