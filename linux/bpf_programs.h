// Loads the BPF programs, and reads what they send.
#pragma once
#include "linux/bpf_ring.h"
#include "linux/perf_events.h"

struct bpf_programs;

struct bpf_settings {
	const struct cpu_list *sampled_cpus; // NULL for no CPU samples. It is borrowed, and may grow.
	uint64_t period_ns;
	size_t ring_size; // The size of each CPU's ring. It is rounded down to a power of two.
	bool all_are_targets;
	bool samples_idle;   // Also sample the soft interrupts of idle CPUs.
	bool reads_contexts; // Lets bpf_programs_list_threads work.
	int wake_fd;	     // An epoll descriptor, which becomes ready when a ring is a quarter full.
};

// Fails with ERROR_MACHINE where BPF cannot or must not be used. Sampling starts disabled.
MUST_CHECK int bpf_programs_create(const struct bpf_settings *settings, struct bpf_programs **ret, struct error *err);
void bpf_programs_destroy(struct bpf_programs *programs);

void bpf_programs_enable(struct bpf_programs *programs, bool enabled);
// How many targets have started or ended.
uint32_t bpf_programs_count_process_changes(const struct bpf_programs *programs);
// While it is on, that count includes the start of every process, since one may be about to become a target.
void bpf_programs_count_all_starts(struct bpf_programs *programs, bool is_on);
// Has the next of those make wake_fd ready. False if the count has changed already.
bool bpf_programs_wake_on_process_change(struct bpf_programs *programs, uint32_t known_count);
// Has samples of that program leave out so many bytes beneath the thread pointer.
void bpf_programs_set_thread_data_size(struct bpf_programs *programs, uint64_t program_key, uint16_t size);
// Samples a CPU that has come online, if it is among the sampled ones. Sampling must be enabled.
MUST_CHECK int bpf_programs_restore_cpu(struct bpf_programs *programs, unsigned cpu, struct error *err);
void bpf_programs_add_target(struct bpf_programs *programs, pid_t pid, bool with_children);

// The first threads of a process, without a layout. Returns their count.
size_t bpf_programs_list_threads(struct bpf_programs *programs, pid_t pid, struct managed_thread *threads,
				 size_t max_count);
// From now on, the process's captures have the ids of their activities. False if the kernel has no room.
bool bpf_programs_set_layout(struct bpf_programs *programs, pid_t pid, const struct context_layout *layout);

// What found its ring full since the last drain.
struct bpf_losses {
	uint64_t samples, task_records;
};

// Hands over the records up to that time, ring by ring. A sample of pid 0 is of a soft interrupt on an idle CPU.
struct bpf_losses bpf_programs_drain(struct bpf_programs *programs, uint64_t until_ns, bpf_record_handler *handler,
				     void *context);
struct timer_losses bpf_programs_timer_losses(const struct bpf_programs *programs);
// How often the kernel has not run a program for a task that started or ended, which need not have been a target.
uint64_t bpf_programs_count_skipped(const struct bpf_programs *programs);

// What another BPF object needs to record the same processes.
struct bpf_targets {
	int map_fd, layouts_fd; // Borrowed.
	uint32_t pid_namespace;
	bool all;
};

void bpf_programs_share_targets(const struct bpf_programs *programs, struct bpf_targets *ret);
