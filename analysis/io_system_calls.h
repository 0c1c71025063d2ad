// I/O by descriptor, from the events of single system calls: the profile syscalls, or the tracepoints `syscalls:*`.
#pragma once
#include "analysis/io_sums.h"

// Adds a listener, which the scan frees. False if the trace has no such events.
bool io_listen_for_system_calls(struct io_sums *sums, struct trace_scan *scan);
