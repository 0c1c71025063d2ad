// Loads the BPF programs for calls, and reads what they send.
#pragma once
#include "bpf/call_records.h"
#include "linux/bpf_programs.h"

// What the maps take of the kernel's memory, beside the rings and their scratch.
#define BPF_CALLS_MAPS_SIZE ((size_t)2 << 20)

struct bpf_calls;

// What the programs and the recorder both use in place, from any thread.
struct call_tables {
	int program_fd;			// For the breakpoints.
	struct call_process *processes; // MAX_CALL_PROCESSES
	const __u64 *function_hits;	// MAX_CALL_FUNCTIONS
};

// It shares the map of targets of `programs`. Fails with ERROR_MACHINE if the kernel lacks something.
MUST_CHECK int bpf_calls_create(const struct bpf_programs *programs, const struct cpu_list *cpus, size_t ring_size,
				int wake_fd, struct bpf_calls **ret, struct error *err);
void bpf_calls_destroy(struct bpf_calls *calls);
// Gives a CPU that has come online a ring, unless it has one.
MUST_CHECK int bpf_calls_add_cpu(struct bpf_calls *calls, unsigned cpu, struct error *err);

// They last until it is destroyed.
struct call_tables bpf_calls_tables(const struct bpf_calls *calls);
// Hands over the records up to that time. Returns how many were lost since the last call.
uint64_t bpf_calls_drain(struct bpf_calls *calls, uint64_t until_ns, bpf_record_handler *handler, void *context);
