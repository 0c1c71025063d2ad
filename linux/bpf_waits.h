// Loads the BPF programs for waits, and reads what they send.
#pragma once
#include "linux/bpf_programs.h"

struct bpf_waits;

struct bpf_wait_settings {
	const struct bpf_programs *programs; // The waits share these programs' map of targets.
	const struct cpu_list *cpus;
	uint64_t shortest_ns; // Shorter waits are only totalled.
	bool samples_floods;
	size_t ring_size; // The size of each CPU's ring.
	// If this is not 0, room for that many threads is set aside at once, and the programs never allocate.
	size_t max_threads;
	int wake_fd;
};

// Fails with ERROR_MACHINE if the kernel lacks something that the programs need.
MUST_CHECK int bpf_waits_create(const struct bpf_wait_settings *settings, struct bpf_waits **ret, struct error *err);
void bpf_waits_destroy(struct bpf_waits *waits);
// Gives a CPU that has come online a ring, unless it has one.
MUST_CHECK int bpf_waits_add_cpu(struct bpf_waits *waits, unsigned cpu, struct error *err);

// Starts recording. A wait that is already under way counts from this time.
void bpf_waits_start(struct bpf_waits *waits, uint64_t now_ns);
// Ends recording. Afterwards the rings get only the waits that were open at this time, as they end, and the totals of
// exiting threads.
void bpf_waits_end(struct bpf_waits *waits, uint64_t now_ns);
// Hands over a struct open_wait_record for each thread that has an open wait or unreported totals.
MUST_CHECK int bpf_waits_list_open(struct bpf_waits *waits, bpf_record_handler *handler, void *context,
				   struct error *err);

// Whether a thread has found no room. Such a thread's waits count as lost as they end, and its open wait is not listed.
bool bpf_waits_have_lacked_room(const struct bpf_waits *waits);
// How often the kernel has not run a program for a thread that left its CPU, which need not have been a target.
uint64_t bpf_waits_count_skipped(const struct bpf_waits *waits);

// Hands over the records up to that time, ring by ring. Returns how many were lost since the last call.
uint64_t bpf_waits_drain(struct bpf_waits *waits, uint64_t until_ns, bpf_record_handler *handler, void *context);
