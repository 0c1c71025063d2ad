// Asks one runtime for a snapshot of its heap, which pauses it. Unlike the rest of this folder, these calls wait.
#pragma once
#include "dotnet/buffer_size.h"
#include "dotnet/endpoint.h"
#include "dotnet/ipc.h"
#include "nettrace-reader/reader.h"

// Collections, types with their names, and the heap's objects.
#define HEAP_SNAPSHOT_KEYWORDS UINT64_C(0x1180001)

// Start with a zeroed struct.
struct heap_target {
	struct jobs *jobs;
	struct proc_status process;
	struct ipc_endpoint endpoint;
	unsigned version; // The major one; 0 if it is unknown.
	enum ipc_collect command;
	struct buffer_size buffer; // What the snapshot's events may take of the process's memory.
	uint64_t room;		   // How many more bytes its sessions may send.
	uint64_t deadline_ns;	   // For all of them.
};

// Finds the runtime, and makes sure that it answers. It is not paused yet. buffer_mb is 0 for the default. Close the
// target whatever this returns.
MUST_CHECK int heap_target_open(struct heap_target *target, pid_t pid, unsigned buffer_mb, struct error *err);
// Also serves as a CLEANUP guard.
void heap_target_close(struct heap_target *target);
// Feeds one reader the snapshot, and then the other a list of the modules. A handler that is slow only makes the
// runtime hold more; one that fails sets *failure, which ends it.
MUST_CHECK int heap_target_snapshot(struct heap_target *target, struct nettrace_reader *reader,
				    struct nettrace_reader *rundown, const int *failure, struct error *err);
