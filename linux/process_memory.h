// Reading another process's memory by its pid. This can wait for that process's lock on its mappings.
#pragma once
#include <stdint.h>
#include <sys/uio.h>

// How many bytes it read before the first page that is not there; or -1, with errno.
static inline ssize_t process_memory_read(pid_t pid, uint64_t address, void *bytes, size_t size)
{
	struct iovec local = { bytes, size }, remote = { (void *)(uintptr_t)address, size };
	return process_vm_readv(pid, &local, 1, &remote, 1, 0);
}
