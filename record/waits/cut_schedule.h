// A wait is written when it ends, so a flight recorder's dump would lack the threads that stay blocked. With a ring,
// the sources therefore cut long open waits from time to time, and write what has passed of each as a wait of its own.
#pragma once
#include "record/setup/settings.h"

struct cut_schedule {
	const struct record_settings *settings;
	uint64_t last_ns;
	size_t wait_count; // How many were long at that time. The more there are, the rarer the cuts.
};

// Never true without a ring. If it is true, a cut begins at that time.
bool cut_schedule_begin(struct cut_schedule *schedule, uint64_t now_ns);
// During a cut: whether an open wait that began then is long enough. Ask once for each.
bool cut_schedule_admit(struct cut_schedule *schedule, uint64_t start_ns);
