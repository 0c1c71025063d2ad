// The recording's one clock: CLOCK_MONOTONIC as the kernel stamps events with it, outside any time namespace.
#pragma once
#include <stdint.h>
#include <time.h>

#include "base/time_units.h"

uint64_t clock_now_ns(void);
// That long from now, for the timed waits of pthreads.
struct timespec clock_deadline(uint64_t delay_ns);
// The UTC time, since 1970, of an instant on that clock.
uint64_t clock_to_unix_ns(uint64_t time_ns);
// How far the process's own CLOCK_MONOTONIC is ahead of that clock. Pid 0 is this process.
int64_t clock_offset_ns(int pid);
