// The sources of waits, which tell why and for how long threads are off the CPU.
#pragma once
#include "record/sources/source.h"

// How long the end of a recording waits for the stacks of blocked threads.
#define STACK_READ_TIMEOUT_NS UINT64_C(700000000)

// Creates the BPF source if it can, and else the perf source.
source_factory wait_source_create;
// The BPF source needs kernel->bpf. If it fails, it leaves *ret alone.
source_factory bpf_wait_source_create;
source_factory perf_wait_source_create;
