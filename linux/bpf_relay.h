// The recorder's end of bpf/relay.bpf.c, which gets a tracepoint's records although another tool's BPF program hides
// them from perf events.
#pragma once
#include "linux/bpf_programs.h"

struct bpf_relay;

// It relays the records of the programs' targets, for up to slot_count tracepoints.
MUST_CHECK int bpf_relay_create(const struct bpf_programs *programs, size_t slot_count, struct bpf_relay **ret,
				struct error *err);
void bpf_relay_destroy(struct bpf_relay *relay);

// Sends the records of event_fd's tracepoint to the outputs, which are PERF_COUNT_SW_BPF_OUTPUT events of the whole
// machine. Returns a descriptor that keeps the program attached, or a negative errno.
MUST_CHECK int bpf_relay_attach(struct bpf_relay *relay, unsigned slot, const struct relayed_tracepoint *tracepoint,
				int event_fd, const struct perf_fds *outputs, struct error *err);
// Replaces the slot's outputs on their CPUs.
MUST_CHECK int bpf_relay_set_outputs(struct bpf_relay *relay, unsigned slot, const struct perf_fds *outputs);
// How often the kernel has not run the program, because another one was running on that CPU.
uint64_t bpf_relay_count_skipped(const struct bpf_relay *relay);
