#include "record/pace.h"

#include "base/macros.h"
#include "base/time_units.h"

#define WINDOW_NS (500 * NS_PER_MS)
#define MAX_QUIET_JOBS 20 // In one window.
#define MAX_SLOWNESS 4
// The slowest pace lies between these, at this many periods.
#define SLOW_MS 200
#define SLOWEST_MS 500
#define SLOW_PERIODS 10

int pace_interval_ms(struct round_pace *pace, uint64_t now_ns, uint64_t job_count, bool has_process_changed)
{
	uint64_t period_ms = MAX(pace->period_ns / NS_PER_MS, 1);
	// Rare samples go on finding old methods for long, which are in no hurry.
	bool is_busy = job_count - pace->jobs_at_start > MAX_QUIET_JOBS * MIN(period_ms, MAX_SLOWNESS);
	if (is_busy || has_process_changed || !pace->changed_ns)
		pace->changed_ns = now_ns;
	if (is_busy || now_ns >= pace->window_start_ns + WINDOW_NS) {
		pace->window_start_ns = now_ns;
		pace->jobs_at_start = job_count;
	}
	// What has lasted that long is likely to last half as long again.
	uint64_t interval_ms = MAX((now_ns - pace->changed_ns) / NS_PER_MS / 2, PACE_FAST_MS);
	return MIN(interval_ms, MIN(MAX(SLOW_PERIODS * period_ms, SLOW_MS), SLOWEST_MS));
}
