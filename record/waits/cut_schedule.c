#include "record/waits/cut_schedule.h"

#include "linux/clock.h"

#define LONG_WAIT_NS (100 * NS_PER_MS)
#define USUAL_INTERVAL_NS (500 * NS_PER_MS)
#define INTERVAL_PER_WAIT_NS NS_PER_MS
#define MIN_CUTS_PER_RING 3

bool cut_schedule_begin(struct cut_schedule *schedule, uint64_t now_ns)
{
	const struct flight_settings *flight = &schedule->settings->flight;
	uint64_t wanted_ns = MAX(USUAL_INTERVAL_NS, schedule->wait_count * INTERVAL_PER_WAIT_NS);
	uint64_t longest_ns = (flight->ring_ns ?: UINT64_MAX) / MIN_CUTS_PER_RING;
	if (!flight_has_ring(flight) || now_ns < schedule->last_ns + MAX(LONG_WAIT_NS, MIN(wanted_ns, longest_ns)))
		return false;
	schedule->last_ns = now_ns;
	schedule->wait_count = 0;
	return true;
}

bool cut_schedule_admit(struct cut_schedule *schedule, uint64_t start_ns)
{
	bool is_long = start_ns && start_ns < schedule->last_ns &&
		       schedule->last_ns - start_ns >= MAX(LONG_WAIT_NS, schedule->settings->off_cpu_min_ns);
	schedule->wait_count += is_long;
	return is_long;
}
