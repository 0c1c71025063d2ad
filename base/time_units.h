#pragma once
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

// 0 for no time.
static inline uint64_t per_second(uint64_t amount, uint64_t duration_ns)
{
	double rate = duration_ns ? (double)amount * NS_PER_S / (double)duration_ns : 0;
	return rate < 0x1p63 ? (uint64_t)rate : INT64_MAX;
}
