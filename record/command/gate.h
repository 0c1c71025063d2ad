// The gate holds each CoreCLR runtime that starts until the recorder is ready for it, in a way that cannot outlast the
// keeper.
//
// The gate is an empty file, which COMMAND's environment names as a notification profiler. A runtime opens it after it
// has started its diagnostics server, and before it runs any managed code. The keeper has a lease on the file, so that
// open waits. The kernel ends the wait when the keeper lets go or dies, and after fs.lease-break-time in any case. The
// runtime then finds no profiler there, and starts as it does if the file is missing: in silence.
#pragma once
#include <stdint.h>
#include <sys/types.h>

#include "record/command/keeper_folder.h"

struct gate;

// Borrows the folder. NULL if its file system has no leases. The caller gets SIGIO when a runtime arrives.
// The functions below do nothing for NULL.
struct gate *gate_create(const struct keeper_folder *folder);
// Releases every runtime, and holds no more.
void gate_destroy(struct gate *gate);

// The descriptor that holds the next runtime, or -1.
int gate_fd(const struct gate *gate);
// Announces the runtimes that have arrived on pause_fd, and releases those whose time is up. Returns when to call it
// again at the latest.
int64_t gate_advance(struct gate *gate, int pause_fd, int64_t now_ms);
void gate_release(struct gate *gate, pid_t pid);
