// Whether BPF may read user memory from an interrupt on this kernel.
//
// From Linux 5.19, the hardened usercopy check takes the vmalloc lock. A sample that interrupts the lock's holder then
// spins for ever, and the machine with it. "mm: Fix copy_from_user_nofault()" ended that in 6.1.36, 6.3.10 and 6.4.
#pragma once
#include <stdbool.h>

// Takes the release and version that uname gives. It assumes hardened usercopy, which every distribution enables.
bool user_reads_are_safe(const char *release, const char *version);
