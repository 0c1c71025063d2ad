// What a trace holds and how far it can be trusted, as `info` shows it. It points into the trace, which must outlive
// it.
#pragma once
#include "events/gc_pauses.h"
#include "trace/stack_sums.h"

struct process_overview {
	const struct trace_process *process;
	uint64_t event_count; // Without those that only describe it or name its code.
	struct sample_sum cpu;
	uint64_t gc_count, gcs_by_generation[GC_GENERATIONS];
	uint64_t gc_pause_ns, longest_gc_pause_ns;
	bool has_status;
	int exit_code, signal;
};

struct type_overview {
	const struct trace_event_type *type;
	uint64_t count;
};

struct loss_overview {
	const char *source, *where;
	uint64_t count;
};

struct trigger_overview {
	uint64_t time_ns;
	const char *trigger, *detail;
};

struct module_overview {
	const char *module;
	uint64_t unnamed_frames;
};

// Start with a zeroed struct.
struct overview {
	// These two are by index during the scan. Afterwards they hold only those with events.
	struct process_overview *processes; // By CPU time, then by events.
	size_t process_count;
	struct type_overview *types; // By provider, then the commonest first.
	size_t type_count;
	uint64_t event_count, cpu_ns;
	uint64_t samples, named_samples; // Of CPU time; those whose innermost frame has a name.
	uint64_t throws;
	struct metric_findings exception_findings;

	// Of the events that have a stack, but for the sampler events that repeat CPU samples.
	uint64_t stack_count, truncated_stacks;
	uint64_t frame_count, named_frames;
	struct module_overview *modules; // Those with frames that lack a name, the worst first.
	size_t module_count, module_capacity;

	// As the recorder states them.
	uint64_t unwound_stacks, approximate_stacks;
	uint64_t short_waits, short_wait_ns;
	const char *end_reason; // Or NULL.
	struct loss_overview *losses;
	size_t loss_count, loss_capacity;
	struct trigger_overview *triggers; // The first few.
	size_t trigger_count, trigger_capacity;

	// For the scan.
	struct trace *trace;
	struct stack_sums stacks;
	struct gc_pauses pauses;
};

// The overview must not move until the scan has ended.
void overview_listen(struct overview *overview, struct trace_scan *scan);
// After the scan.
void overview_finish(struct overview *overview);
// Also serves as a CLEANUP guard.
void overview_free(struct overview *overview);
