// Shares one process's four breakpoints out among its matching functions, and keeps them where the code is. Everything
// here can block.
#pragma once
#include "base/time_units.h"
#include "events/gaps.h"
#include "linux/bpf_calls.h"
#include "record/calls/search.h"

#define CALL_BURST_SECONDS 10 // A function may use so much of its budget at once.
#define PLACEMENT_LONGEST_WAIT_NS (10 * NS_PER_MS)
#define MAX_NAMED_INLINERS 4

struct placement;

// What all placements share. The pointers are borrowed.
struct placement_context {
	struct call_tables tables;
	uint64_t calls_per_second;
	_Atomic uint64_t *entries; // By function: where one of its compilations starts.
	void *listener;
	void (*gap)(void *listener, const struct gap *gap);
	void (*inlined)(void *listener, uint32_t function, const uint64_t *method_ids, size_t count);
};

// If the process can have no breakpoints, a gap says why, and the placement does nothing.
struct placement *placement_create(const struct placement_context *context, pid_t pid, uint64_t start_ns);
// Returns how many hits the BPF program has missed.
uint64_t placement_destroy(struct placement *placement);

// The function's number is the caller's choice. What several matches say of one function adds up.
void placement_add(struct placement *placement, uint32_t number, const struct call_match *match,
		   unsigned runtime_version);
// Moves the breakpoints as needed, and holds the functions to their budget. While the recording is starting, no call
// counts as missed. Returns how long to wait before the next update.
uint64_t placement_update(struct placement *placement, bool is_starting);
// Switches the breakpoints off until the next update.
void placement_suspend(struct placement *placement);
