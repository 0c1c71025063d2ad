// A wait is written when it ends, so a flight recorder's dump would lack the threads that stay blocked. With a ring,
// the sources therefore cut long open waits from time to time, and write what has passed of each as a wait of its own.
#pragma once
#include "record/setup/settings.h"

struct cut_schedule {
	const struct record_settings *settings;
	uint64_t last_ns;
	size_t wait_count; // How many waits the last cut covered. The more there are, the rarer the cuts.
};

// Returns whether a cut is due, and if so begins it at that time. Without a ring, none is ever due.
bool cut_schedule_begin(struct cut_schedule *schedule, uint64_t now_ns);
// Returns whether an open wait that began at start_ns is long enough to be cut. Call it once for each wait in a cut.
bool cut_schedule_admit(struct cut_schedule *schedule, uint64_t start_ns);
