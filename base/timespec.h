// The system's times as nanoseconds.
#pragma once
#include <time.h>

#include "base/time_units.h"

static inline uint64_t timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

// 0 if there is no such clock, as when its thread or process has ended. Events are stamped by linux/clock.h instead.
static inline uint64_t read_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return timespec_ns(now);
}
