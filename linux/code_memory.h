// Reads a .NET process's generated code, and what the runtime keeps about it. Threads may share it.
//
// That goes through /proc/PID/mem, which stays tied to one program, and unlike process_vm_readv does not wait for a
// userfaultfd. But it takes the right to trace the process, which Yama withholds. From .NET 7 on, the runtime keeps all
// of this in a file in memory, so as to map it twice (W^X), and the process's own user may read that file.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

struct code_memory;

// If there is neither way, returns the failure of /proc/PID/mem.
MUST_CHECK int code_memory_create(pid_t pid, struct code_memory **ret);
void code_memory_destroy(struct code_memory *memory);
DEFINE_CLEANUP(struct code_memory, code_memory_destroy)

// It finds whatever was mapped by mapped_ns.
bool code_memory_read(struct code_memory *memory, uint64_t address, void *bytes, size_t size, uint64_t mapped_ns);
