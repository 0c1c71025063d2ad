// How long each process's threads were ready and had no CPU, and why. An analysis without a verb.
//
// The thread that a wait names took the CPU first, but others may have run after it. So the process's own samples tell
// how much of such a wait it caused itself, and the names only who the others are.
#pragma once
#include "analysis/analysis.h"

#define MAX_CPU_TAKERS 8

// The threads of other processes that have one name.
struct cpu_taker {
	const char *name; // "" outside the recorder's PID namespace.
	uint32_t pid;	  // Of the last one.
	bool has_several_pids;
	uint64_t wait_ns;
};

struct process_cpu_waits {
	uint64_t key;
	// Under a cgroup's quota: added up over its threads; the time in which any of them was stopped; how often.
	uint64_t throttled_ns, stopped_ns, stop_count, longest_stop_ns;
	uint64_t first_stop_ns, last_stop_ns;
	// Behind other threads: added up over its threads; added up over the CPUs on which any of them waited; and the
	// part of the latter in which its own threads ran.
	uint64_t ready_ns, wanted_ns, own_ns;
	uint64_t ready_count;
	uint64_t after_disk_ns;	  // Of ready_ns: on waking from a wait for a disk.
	uint64_t long_wakeups_ns; // Of ready_ns: after a sleep, and long enough to be a quota's doing.
	uint64_t cpu_ns;	  // Of all its threads, also those outside the scope.
	struct cpu_taker takers[MAX_CPU_TAKERS];
	struct map spans; // Internal.
};

struct cpu_waits {
	struct map processes; // By the process's key.

	const struct trace_scan *scan;
	struct described_wait *described; // By thread index.
	struct map samples_by_cpu;
};

extern const struct analysis cpu_waits_analysis;
