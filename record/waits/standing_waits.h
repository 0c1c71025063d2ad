// Cuts the long open waits that the BPF task iterator lists; cut_schedule.h tells why.
//
// The first listing of a wait starts a copy of its stack. Each later one shows that the thread has not run since, so
// the copy is true, and serves for all the pieces.
#pragma once
#include "linux/bpf_waits.h"
#include "record/waits/wait_events.h"

struct standing_waits;

// Borrows both.
struct standing_waits *standing_waits_create(const struct source_context *context, struct wait_events *events);
void standing_waits_destroy(struct standing_waits *waits);

// In each round before the stop, once the rings are drained up to that time.
void standing_waits_cut(struct standing_waits *waits, struct bpf_waits *programs, uint64_t now_ns);
// Up to when pieces of the thread's waits are written, or 0.
uint64_t standing_waits_written_ns(const struct standing_waits *waits, pid_t tid);
