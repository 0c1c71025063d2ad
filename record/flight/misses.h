// What came closest to firing a trigger, so that the summary can say why one never fired.
#pragma once
#include "events/gaps.h"
#include "record/flight/trigger.h"

// A zeroed struct has seen nothing.
struct trigger_misses {
	uint64_t count; // Of the pauses, loads, exceptions, or kinds of event of the right provider.
	double highest; // In the unit of the threshold.
	char *nearest;	// The name that is most like the trigger's, or NULL.
	size_t distance;
};

void misses_free(struct trigger_misses *misses);
void misses_add_level(struct trigger_misses *misses, double level);
// An exception's type, or the name of an event of the trigger's provider.
void misses_add_name(struct trigger_misses *misses, const struct trigger *trigger, const char *name);

// Adds a gap that gives the likely reason why the trigger never fired.
void misses_explain(const struct trigger_misses *misses, const struct trigger *trigger, struct gaps *gaps);
