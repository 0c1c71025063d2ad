// The flight recorder: an output that keeps only the recent past, and writes it as a trace when a trigger fires, when
// it is asked to, and at the end.
#pragma once
#include "record/flight/trigger.h"
#include "record/sinks/output.h"

struct file_series;

struct flight_settings {
	uint64_t ring_ns, ring_bytes; // One of them is set in a flight recording.
	struct trigger *triggers;
	size_t trigger_count, trigger_capacity;
	uint64_t after_ns;
	unsigned max_dumps; // The recording ends with the last. 0 for no limit.
};

static inline bool flight_has_ring(const struct flight_settings *settings)
{
	return settings->ring_ns || settings->ring_bytes;
}

static inline bool flight_awaits_oom(const struct flight_settings *settings)
{
	for (size_t i = 0; i < settings->trigger_count; i++)
		if (settings->triggers[i].kind == TRIGGER_OOM)
			return true;
	return false;
}

// Borrows the settings, the types and the summary. The dumps are files of the series, or without one the first goes to
// summary->path. full_cpu_count is how many busy CPUs make 100 % for a trigger.
MUST_CHECK int flight_create(const struct flight_settings *settings, struct event_types *types, struct summary *summary,
			     struct file_series *series, unsigned full_cpu_count, struct output **ret,
			     struct error *err);
