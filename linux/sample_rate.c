#include "linux/sample_rate.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

#include "base/file.h"
#include "base/time_units.h"

#define DEFAULT_RATE 1000
#define MAX_TIMER_RATE 99000 // A timer's period is at least 10 µs, and ours run a little fast.

struct sample_rate_limit sample_rate_limit_read(void)
{
	struct timespec tick = { 0 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (struct sample_rate_limit){ file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 100000),
					   tick.tv_nsec ? (NS_PER_S + tick.tv_nsec / 2) / tick.tv_nsec : 1 };
}

int sample_rate_choose(struct sample_rate_limit limit, uint64_t wanted_ns, uint64_t *ret_period_ns, struct error *err)
{
	uint64_t wanted = NS_PER_S / wanted_ns;
	if (wanted > MAX(limit.per_second, DEFAULT_RATE)) {
		error_say(err, ERROR_MACHINE, -ERANGE, "the kernel allows %" PRIu64 " samples a second, not %" PRIu64,
			  limit.per_second, wanted);
		error_advise(err, "Lower --frequency, or raise kernel.perf_event_max_sample_rate.");
		return -ERANGE;
	}
	// The kernel stops the timer as it reaches one tick's share of the limit. A tenth is left for ticks that are
	// late.
	uint64_t share = (limit.per_second + limit.ticks_per_second - 1) / limit.ticks_per_second;
	uint64_t safe = share > 1 ? (share - 1) * limit.ticks_per_second * 9 / 10 : limit.ticks_per_second / 2;
	*ret_period_ns = MAX(wanted_ns, NS_PER_S / MIN(MAX(safe, 1), MAX_TIMER_RATE));
	return 0;
}
