// How fast the kernel lets a timer sample.
#pragma once
#include <stdint.h>

#include "base/error.h"

struct sample_rate_limit {
	uint64_t per_second; // kernel.perf_event_max_sample_rate, which the kernel lowers by itself at times.
	uint64_t ticks_per_second;
};

struct sample_rate_limit sample_rate_limit_read(void);
// Gives the wanted period, or the shortest that the kernel does not throttle if that is longer. Fails with
// ERROR_MACHINE if a rate above the default is wanted that is plainly above the limit.
MUST_CHECK int sample_rate_choose(struct sample_rate_limit limit, uint64_t wanted_ns, uint64_t *ret_period_ns,
				  struct error *err);
