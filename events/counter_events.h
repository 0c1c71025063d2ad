// Decodes the readings of EventCounters, which any EventSource can send.
#pragma once
#include "base/buffer.h"
#include "events/event_description.h"

#define COUNTER_EVENT_NAME "EventCounters"

// A zeroed struct is empty, and one can be used for many events.
struct counter_reading {
	struct buffer name, unit; // "working-set", "MB"; the unit may be empty.
	double value;		  // The mean during the interval, or for a rate the increase in each second of it.
	bool is_rate;
	uint64_t interval_ns; // It ends at the event's time.
};

// False if the event holds no reading: it is cut short, or its value is not finite, or nothing was measured.
bool counter_reading_parse(struct counter_reading *reading, const struct event_schema *schema, struct cursor payload);
void counter_reading_free(struct counter_reading *reading);
