// What came closest to firing a trigger, so that the summary can say why one never fired.
#pragma once
#include "events/gaps.h"
#include "record/flight/trigger.h"

// A zeroed struct has seen nothing.
struct trigger_misses {
	uint64_t count; // How many pauses, loads, exceptions, or event types of the right provider were seen.
	double highest; // The highest level seen, in the unit of the threshold.
	char *nearest;	// The name that is most like the trigger's, or NULL.
	size_t distance;
};

void misses_free(struct trigger_misses *misses);
void misses_add_level(struct trigger_misses *misses, double level);
// Records an exception's type, or the name of an event of the trigger's provider, that did not match.
void misses_add_name(struct trigger_misses *misses, const struct trigger *trigger, const char *name);

// Adds a gap that gives the likely reason why the trigger never fired.
void misses_explain(const struct trigger_misses *misses, const struct trigger *trigger, struct gaps *gaps);
