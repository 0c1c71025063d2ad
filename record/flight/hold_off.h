// Tells the firings of a trigger that begin an incident from those that continue one, so that a storm costs one dump.
#pragma once
#include "record/flight/trigger.h"

// The state of one trigger. A zeroed struct has never fired.
struct hold_off {
	uint64_t began_ns; // The first firing of its latest incident.
	uint64_t last_ns;  // Its latest firing.
};

// Returns whether a firing deserves a dump. Call it for each firing, in order of time. quiet_ns is how long the trigger
// must rest for an incident to end. dumped_ns is the end of the latest dump that any trigger caused, or 0.
bool hold_off_admit(struct hold_off *hold_off, enum trigger_kind kind, uint64_t time_ns, uint64_t quiet_ns,
		    uint64_t dumped_ns);
