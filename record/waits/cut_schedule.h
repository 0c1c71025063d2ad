// A wait is written when it ends, so a flight recorder's dump and a killed recorder's file would lack the threads that
// stay blocked. The sources therefore look at the open waits from time to time, and write what has passed of a long one
// as a part of its own.
//
// A ring forgets, so it gets a part at every look. A file keeps each part, so it gets the first one soon, and later
// ones the more rarely the more threads are blocked. With --rotate, each wait that is open at the end of a file gets a
// part that ends there, in the looks that follow at once.
#pragma once
#include "record/setup/settings.h"

struct cut_schedule {
	const struct record_settings *settings;
	const uint64_t *start_ns; // Of the recording. Borrowed, and needed only with --rotate.
	uint64_t last_ns;
	uint64_t boundary_ns;			// The last end of a file before this look, or 0.
	bool owes_parts;			// A wait still lacks its part up to that.
	size_t wait_count, previous_wait_count; // How many long waits this look has found, and the one before it.
};

// Whether rounds must be frequent now, because waits are to be cut at the end of a file: one that has just passed, or
// that would pass within the interval.
bool cut_schedule_nears_boundary(const struct record_settings *settings, uint64_t start_ns, uint64_t now_ns,
				 int interval_ms);
// Returns whether a look is due, and if so begins it at that time.
bool cut_schedule_begin(struct cut_schedule *schedule, uint64_t now_ns);
// Returns whether an open wait that began at start_ns is long enough to be followed. Call it once for each wait in a
// look.
bool cut_schedule_admit(struct cut_schedule *schedule, uint64_t start_ns);
// The time up to which the wait that was just admitted gets a part at this look, or 0 for none. The thread's parts so
// far reach to written_ns. If the part cannot be made yet and a file needs it, the next look comes soon.
uint64_t cut_schedule_part_end(struct cut_schedule *schedule, uint64_t start_ns, uint64_t written_ns, bool is_ready);
