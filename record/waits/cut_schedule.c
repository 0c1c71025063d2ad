#include "record/waits/cut_schedule.h"

#include "bpf/records.h"
#include "linux/clock.h"

#define USUAL_INTERVAL_NS (500 * NS_PER_MS)

#define RING_LONG_WAIT_NS (100 * NS_PER_MS)
#define RING_INTERVAL_PER_WAIT_NS NS_PER_MS
#define MIN_CUTS_PER_RING 3

#define FILE_LONG_WAIT_NS (500 * NS_PER_MS)
#define FILE_INTERVAL_PER_WAIT_NS (250 * NS_PER_US) // A look itself takes a few microseconds for each wait.
#define SHORTEST_FILE_PART_NS NS_PER_S
#define FILE_PARTS_PER_SECOND 50
#define FILE_PART_GROWTH 3 // Until it has its share of that rate, a part is this much longer than all before it.

#define BOUNDARY_INTERVAL_NS (15 * NS_PER_MS)
#define BOUNDARY_PATIENCE_NS (500 * NS_PER_MS) // The merge waits for a second.

static uint64_t last_boundary_ns(const struct cut_schedule *schedule, uint64_t now_ns)
{
	uint64_t rotate_ns = schedule->settings->continuous.rotate_ns;
	if (!rotate_ns || now_ns <= *schedule->start_ns + rotate_ns)
		return 0;
	return rotation_boundary_after(*schedule->start_ns, rotate_ns, now_ns - 1) - rotate_ns;
}

bool cut_schedule_nears_boundary(const struct record_settings *settings, uint64_t start_ns, uint64_t now_ns,
				 int interval_ms)
{
	uint64_t rotate_ns = settings->continuous.rotate_ns;
	return rotate_ns && settings->kernel_sources & KERNEL_WAITS &&
	       rotation_boundary_after(start_ns, rotate_ns, now_ns - BOUNDARY_PATIENCE_NS) <=
		       now_ns + interval_ms * NS_PER_MS;
}

bool cut_schedule_begin(struct cut_schedule *schedule, uint64_t now_ns)
{
	const struct flight_settings *flight = &schedule->settings->flight;
	uint64_t per_wait_ns = flight_has_ring(flight) ? RING_INTERVAL_PER_WAIT_NS : FILE_INTERVAL_PER_WAIT_NS;
	uint64_t wanted_ns = MAX(USUAL_INTERVAL_NS, schedule->wait_count * per_wait_ns);
	uint64_t longest_ns = (flight->ring_ns ?: UINT64_MAX) / MIN_CUTS_PER_RING;
	uint64_t interval_ns = MAX(RING_LONG_WAIT_NS, MIN(wanted_ns, longest_ns));
	uint64_t boundary_ns = last_boundary_ns(schedule, now_ns);
	if (boundary_ns != schedule->boundary_ns ||
	    (schedule->owes_parts && now_ns < boundary_ns + BOUNDARY_PATIENCE_NS))
		interval_ns = BOUNDARY_INTERVAL_NS;
	if (now_ns < schedule->last_ns + interval_ns)
		return false;
	schedule->boundary_ns = boundary_ns;
	schedule->owes_parts = false;
	schedule->last_ns = now_ns;
	schedule->previous_wait_count = schedule->wait_count;
	schedule->wait_count = 0;
	return true;
}

bool cut_schedule_admit(struct cut_schedule *schedule, uint64_t start_ns)
{
	uint64_t long_ns = flight_has_ring(&schedule->settings->flight) ? RING_LONG_WAIT_NS : FILE_LONG_WAIT_NS;
	bool spans_files = start_ns && start_ns < schedule->boundary_ns;
	if (spans_files) // A wait that may yet be dropped or weighted as a short one cannot have a part.
		long_ns = schedule->settings->samples_waits ? SAMPLED_WAIT_NS : 0;
	bool is_long = start_ns && start_ns < schedule->last_ns &&
		       schedule->last_ns - start_ns >= MAX(long_ns, schedule->settings->off_cpu_min_ns);
	schedule->owes_parts |= spans_files && !is_long;
	schedule->wait_count += is_long;
	return is_long;
}

static bool is_due(const struct cut_schedule *schedule, uint64_t start_ns, uint64_t written_ns)
{
	if (flight_has_ring(&schedule->settings->flight))
		return true;
	written_ns = MAX(written_ns, start_ns);
	uint64_t share_ns = schedule->previous_wait_count * (NS_PER_S / FILE_PARTS_PER_SECOND);
	// A killed recorder's trace ends at its last event, so the first wait of each look keeps that one recent.
	uint64_t part_ns = schedule->wait_count == 1 ? 0 : MIN((written_ns - start_ns) * FILE_PART_GROWTH, share_ns);
	return schedule->last_ns >= written_ns + MAX(part_ns, SHORTEST_FILE_PART_NS);
}

uint64_t cut_schedule_part_end(struct cut_schedule *schedule, uint64_t start_ns, uint64_t written_ns, bool is_ready)
{
	bool is_owed = MAX(start_ns, written_ns) < schedule->boundary_ns;
	schedule->owes_parts |= is_owed && !is_ready;
	if (!is_ready)
		return 0;
	if (is_owed)
		return schedule->boundary_ns;
	return is_due(schedule, start_ns, written_ns) ? schedule->last_ns : 0;
}
