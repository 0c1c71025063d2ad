// Keeps probes on the allocator of each recorded process, through its execs and until it ends.
#pragma once
#include "base/ranges.h"
#include "linux/bpf_native.h"
#include "process/model.h"

#define MAX_PROBED_PROCESSES 32

struct probed_process {
	struct allocator_probes *probes;
	struct process *process; // A reference to the pid's latest run.
	struct uprobes uprobes;
	struct file_id file; // That they are in.
	struct probe_job *job;
	uint64_t tried_ns;
	size_t tried_span_count;
	bool is_settled;	// This run's allocator is probed, or a gap says why not.
	struct ranges mappings; // The sampled ones, for the source.
};

// Start with the members above `by_pid`, which are borrowed.
struct allocator_probes {
	struct bpf_native *native;
	struct model *model;
	bool only_named; // The whole machine is recorded.
	struct map by_pid;
	uint64_t swept_ns;
	bool needs_sweep;
};

// For COMMAND before its exec, so that the program is probed from its first instruction.
void allocator_probes_add_launcher(struct allocator_probes *probes, struct process *process, const char *program);
// In each round.
void allocator_probes_update(struct allocator_probes *probes);
// Takes the probes out until the next update.
void allocator_probes_detach(struct allocator_probes *probes);
// Whether no process is waiting for its probes. With may_give_up, one whose job is stuck does not count.
bool allocator_probes_are_set(const struct allocator_probes *probes, bool may_give_up);
void allocator_probes_free(struct allocator_probes *probes);
