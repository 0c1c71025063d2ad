// Finds out how much of the kernel this recording may use, and shares out the memory for its rings.
#pragma once
#include "events/gaps.h"
#include "linux/bpf_programs.h"
#include "linux/cpu_watch.h"
#include "record/setup/memory_watch.h"
#include "record/setup/settings.h"
#include "record/setup/targets.h"

// The descriptors that must be free once the sources are open: for one runtime, a dump, and the files of code.
#define WORKING_OPEN_FILES 12

// A target that events on the first targets' threads do not reach: it has started a privileged program, or has become a
// target later.
struct uncovered_target {
	pid_t pid;
	uint64_t since_ns;
	enum gap_kind gap;
};

struct kernel_access {
	struct cpu_list online; // Every CPU that has been online during the recording.
	struct cpu_watch cpu_watch;
	uint64_t cpus_checked_ns;
	unsigned arrival_count;
	pid_t *tids;
	struct perf_scope scope;	 // The scope on every online CPU.
	struct perf_scope sampled_scope; // The scope on the CPUs that --cpu chose.
	bool has_perf;
	bool samples_idle; // Like the kernel's threads, its work on an idle CPU belongs to the whole machine alone.
	bool wants_user_events;
	bool has_user_events;	  // It is set once the user_events tracepoints are open.
	bool has_io;		  // It is set once the BPF programs for I/O run.
	struct bpf_programs *bpf; // NULL if it is not used.
	uint64_t period_ns;	  // Between CPU samples: longer than the settings' if the kernel would throttle that.
	uint64_t disk_wait_ns;	  // When a target's latest wait for a disk ended, or 0.
	struct uncovered_target uncovered; // The first one; its pid is 0 until then.
	size_t max_chain;		   // The deepest call chain that perf_event gives.
	// Sizes for each CPU. Together they keep within --buffersize, so no source may take more.
	size_t bpf_ring_size;	 // For CPU samples from BPF.
	size_t sample_ring_size; // For CPU samples from perf_event: the same, unless locked memory is limited.
	size_t bpf_wait_ring_size;
	size_t perf_wait_rings_size; // For all the rings of the perf source of waits together.
	size_t call_ring_size;
	size_t io_ring_size, native_ring_size, event_ring_size, user_event_ring_size, process_ring_size;
};

// A capability that is missing and was not demanded becomes a gap. The struct must not move afterwards.
MUST_CHECK int kernel_access_open(struct kernel_access *access, const struct record_settings *settings,
				  const struct targets *targets, bool wants_user_events, int wake_fd,
				  struct memory_watch *memory, struct gaps *gaps, struct error *err);
void kernel_access_close(struct kernel_access *access);
