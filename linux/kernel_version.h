// Which uses of BPF can lock a kernel up. The functions take the release and version that uname gives.
#pragma once
#include <stdbool.h>

// Whether BPF may read user memory from an interrupt. From Linux 5.19, the hardened usercopy check, which every
// distribution enables, takes the vmalloc lock. A sample that interrupts the lock's holder then spins for ever, and the
// machine with it. "mm: Fix copy_from_user_nofault()" ended that in 6.1.36, 6.3.10 and 6.4.
bool user_reads_are_safe(const char *release, const char *version);
// Whether BPF surely has the current task's fields and registers. Distributions have added them to earlier kernels too.
bool has_bpf_task_registers(const char *release, const char *version);
// Whether BPF surely can look up a mapping. A program that can reach a helper that the kernel lacks does not load.
bool has_bpf_find_vma(const char *release, const char *version);
// Whether a uretprobe on x86-64 surely returns through a system call. Distributions have added it to earlier kernels
// too.
bool has_uretprobe_system_call(const char *release, const char *version);
// Before Linux 6.4, task storage comes from kmalloc. Short of memory, that wakes kswapd, which deadlocks if the BPF
// program runs under a run queue's lock.
bool task_storage_is_safe(const char *release, const char *version);
