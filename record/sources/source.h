// A source of events, and what it may use of the recording.
#pragma once
#include "linux/perf_rings.h"
#include "record/pipeline/pipeline.h"
#include "record/setup/settings.h"
#include "record/setup/targets.h"
#include "record/sources/kernel_access.h"

// Hears of each method whose code a runtime reports, as soon as the recorder does.
struct method_listener {
	void *context;
	void (*see)(void *context, struct process *process, struct symbol *method); // NULL if nobody listens.
};

// What a source may use. Every pointer is borrowed, and outlives the sources.
struct source_context {
	const struct record_settings *settings;
	struct targets *targets;
	struct kernel_access *kernel;
	struct pipeline *pipeline;
	struct event_types *types;
	struct summary *summary;
	struct dotnet *dotnet; // NULL if no runtime is to be contacted.
	struct method_listener *method_listener;
	int wake_fd; // An epoll descriptor: whatever becomes ready in it starts a round.
};

// A source embeds this as its first member. Any function but drain and destroy may be NULL.
struct event_source {
	int (*start)(struct event_source *source, struct error *err);
	// Whether its events are flowing.
	bool (*is_ready)(struct event_source *source);
	// Gives the pipeline what happened up to that time.
	void (*drain)(struct event_source *source, uint64_t until_ns);
	void (*stop)(struct event_source *source);
	// It is called in each round after stop. When every source returns true, there is one more round.
	bool (*has_stopped)(struct event_source *source);
	void (*destroy)(struct event_source *source);
	// Before and after the recorder is stopped (Ctrl-Z).
	void (*suspend)(struct event_source *source, bool is_suspended);
	// A CPU has come online while the source runs. The scope is the recording's, on that CPU alone.
	int (*restore_cpu)(struct event_source *source, const struct perf_scope *scope, struct error *err);
	// Adds the gaps that are too dear to look for in each round: for each file of a rotation, and with 0 after
	// stop.
	void (*add_gaps)(struct event_source *source, uint64_t until_ns);
};

// A factory leaves *ret NULL if the settings or the machine give its source nothing to do. If it fails after setting
// *ret, the caller destroys the source.
typedef int source_factory(const struct source_context *context, struct event_source **ret, struct error *err);

// Call it as the source stops, after the rings' final losses are read. It adds a gap if the kernel could not tell them.
static inline void source_check_last_loss(const struct source_context *context, const struct perf_rings *rings)
{
	if (perf_rings_may_hide_loss(rings))
		gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_LAST_LOSS_UNREPORTED });
}

// Fork, exec, exit, names and mappings. It is drained before all others.
source_factory process_source_create;
// Finds the processes that come to match the targets. It gives no events.
source_factory new_target_source_create;
// CPU samples and task records from the BPF programs.
source_factory bpf_source_create;
// CPU samples from perf_event alone.
source_factory perf_sampler_create;
// .NET's streams, and the names of its code.
source_factory dotnet_source_create;
// Lets the BPF programs find the activities of .NET threads. It gives no events.
source_factory context_source_create;
// .NET's events through user_events. It is started before the one above.
source_factory user_events_source_create;
