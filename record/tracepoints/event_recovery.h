// The kernel can stop delivering an open event without a word. These functions open it in another way, and add a gap
// for the time in between.
#pragma once
#include "record/tracepoints/event_set_state.h"

// Sends each tracepoint on which another tool has put a BPF program through the relay.
void event_recovery_check_programs(struct event_set *set, uint64_t now_ns);
// Once a target is uncovered, opens the events of single threads for the whole machine. That also covers the children
// that it has started by now.
void event_recovery_widen(struct event_set *set);
// Opens the events on a CPU that has come online. The scope is the recording's, on that CPU alone.
MUST_CHECK int event_recovery_restore_cpu(struct event_set *set, const struct perf_scope *scope, struct error *err);
