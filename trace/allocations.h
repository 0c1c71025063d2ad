// What the runtime's two kinds of allocation event stand for.
#pragma once
#include "trace/trace.h"

// Give it all of a process's allocation events, with a flag that begins as false. It returns false for a tick whose
// bytes are in the process's samples.
bool trace_allocation_bytes(const struct trace_event *event, bool *has_samples, uint64_t *ret);
