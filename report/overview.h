// What a trace holds and how far it can be trusted. It points into the view, which must outlive it.
#pragma once
#include "base/map.h"
#include "report/trace.h"

#define GC_GENERATIONS 3

struct process_overview {
	const struct view_process *process;
	uint64_t event_count; // Without those that only describe it or name its code.
	uint64_t cpu_ns, cpu_samples;
	uint64_t gc_count, gcs_by_generation[GC_GENERATIONS];
	uint64_t gc_pause_ns, longest_gc_pause_ns;
	bool has_status;
	int exit_code, signal;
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
	struct process_overview *processes; // By CPU time, then by events. Only those with events.
	size_t process_count;
	uint64_t *event_counts; // By type index.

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
};

// Free the overview whatever this returns.
MUST_CHECK int overview_build(struct overview *overview, struct trace_view *view, struct error *err);
void overview_free(struct overview *overview);
