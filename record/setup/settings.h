// What to record, and where to.
#pragma once
#include "dotnet/dotnet.h"
#include "events/app_code.h"
#include "linux/cpus.h"
#include "record/command/command.h"
#include "record/continuous/continuous_settings.h"
#include "record/flight/flight.h"

struct call_patterns;

enum sampler {
	SAMPLER_AUTO,
	SAMPLER_BPF,
	SAMPLER_PERF,
};

// Which processes to record. With none of these set, the whole machine is recorded.
struct target_settings {
	pid_t *pids;
	size_t pid_count, pid_capacity;
	const char *name;
	struct buffer cgroups, containers, pods; // The options' values as typed, each with its final zero.
	struct command_settings command;	 // argv is NULL if there is none.
	bool machine;				 // Record the whole machine, even if processes are named.
	bool awaits_new;			 // The name and the groups need have no process, at the start or later.
};

struct record_settings {
	const char *command_line; // The recorder's options, for the trace's header.
	unsigned kernel_sources;  // enum kernel_source
	const char *perf_events;  // As typed, or NULL.
	uint64_t period_ns;
	uint64_t off_cpu_min_ns;
	bool samples_waits;   // When they come in floods.
	struct cpu_list cpus; // The CPUs to sample; empty for all.
	struct provider_list providers, sides[SIDE_COUNT];
	struct call_patterns *calls; // NULL without --calls.
	uint64_t calls_per_second;   // The budget of each function.
	struct meter_settings meters;
	bool keep_secrets;
	bool command_lines;
	struct app_code app_patterns;
	struct target_settings targets;

	const char *output; // A file, a folder, "-", or NULL for a name made from the target and the time.
	bool no_sampler_events;
	uint64_t max_size; // 0 for no limit.
	struct flight_settings flight;
	struct continuous_settings continuous;
	uint64_t duration_ns; // 0 for no limit.
	unsigned buffer_mb;   // The size of all the kernel's rings together; 0 for the default.

	enum sampler sampler;
	enum dotnet_transport transport;
	enum jit_symbols jit_symbols;
};

// Whether any kernel events other than CPU samples, waits, I/O by target and native blocks are wanted.
static inline bool settings_want_kernel_events(const struct record_settings *settings)
{
	return settings->perf_events ||
	       settings->kernel_sources &
		       ~(KERNEL_CPU_SAMPLES | KERNEL_WAITS | KERNEL_FILE_IO | KERNEL_SOCKET_IO | KERNEL_NATIVE_BLOCKS);
}

// Whether the kernel's stacks are to say which .NET activity their thread works for.
static inline bool settings_want_contexts(const struct record_settings *settings)
{
	const struct provider *tasks = provider_list_find(&settings->providers, PROVIDER_TASKS);
	for (size_t side = 0; !tasks && side < SIDE_COUNT; side++)
		tasks = provider_list_find(&settings->sides[side], PROVIDER_TASKS);
	return tasks && tasks->keywords & KEYWORD_ACTIVITY_IDS &&
	       settings->kernel_sources & (KERNEL_CPU_SAMPLES | KERNEL_WAITS);
}
