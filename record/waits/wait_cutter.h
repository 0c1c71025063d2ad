// Cuts the long open waits that the BPF task iterator lists; cut_schedule.h tells why.
//
// The first listing of a wait starts a copy of its stack. Each later listing shows that the thread has not run since,
// so the copy is valid for all the pieces.
#pragma once
#include "linux/bpf_waits.h"
#include "record/waits/wait_events.h"

struct wait_cutter;

// Borrows the context and the events.
struct wait_cutter *wait_cutter_create(const struct source_context *context, struct wait_events *events);
void wait_cutter_destroy(struct wait_cutter *cutter);

// Call it in each round before the stop, once the rings are drained up to that time.
void wait_cutter_cut(struct wait_cutter *cutter, struct bpf_waits *programs, uint64_t now_ns);
// Frees the copies of stacks, to make room for those that the end of the recording takes.
void wait_cutter_stop(struct wait_cutter *cutter);
// The time up to which pieces of the thread's waits have been written, or 0.
uint64_t wait_cutter_written_ns(const struct wait_cutter *cutter, pid_t tid);
